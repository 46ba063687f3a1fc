//go:build unix

package natsnet_test

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/natsnet"
)

// A site is a broker and its hosts, each an OS process.
type site struct {
	t      *testing.T
	store  string
	broker *broker
	proxy  *proxy
	role   role // what the hosts have in common
}

func newSite(t *testing.T) *site {
	s := &site{t: t, store: t.TempDir(), proxy: startProxy(t, "")}
	s.role = role{URL: s.proxy.url(), Run: "job", Size: 4}
	s.startBroker()
	return s
}

func (s *site) startBroker() {
	s.broker = spawnBroker(s.t, s.store)
	s.proxy.point(s.broker.address())
}

func (s *site) killBroker() {
	s.proxy.point("")
	s.broker.kill()
}

func (s *site) host(nodes ...int) *child {
	r := s.role
	r.Nodes = nodes
	return spawn(s.t, r.command(s.t))
}

// running returns three hosts in the middle of a run.
func (s *site) running() []*child {
	hosts := []*child{s.host(0), s.host(1), s.host(2, 3)}
	hosts[0].progress()
	return hosts
}

// joined starts a host, and returns once it has published its claim.
func (s *site) joined(nodes ...int) *child {
	joins := overhear(s.t, connect(s.t, s.proxy.url()), "parley."+s.role.Run+".all.join")
	c := s.host(nodes...)
	next(s.t, joins)
	return c
}

func (s *site) succeed(hosts ...*child) {
	s.t.Helper()
	hosts[0].tell("finish")
	for _, h := range hosts {
		testenv.Check(s.t, h.result())
	}
}

func (s *site) fail(hosts []*child, words ...string) {
	s.t.Helper()
	for _, h := range hosts {
		mentions(s.t, h.result(), words...)
	}
}

func (s *site) neverStart(hosts []*child, words ...string) {
	s.t.Helper()
	s.fail(hosts, words...)
	for i, h := range hosts {
		if h.started {
			s.t.Errorf("host %d ran process code", i)
		}
	}
}

// signal returns once a SIGSTOP has taken effect. Until every thread has seen it,
// the process goes on working.
func (s *site) signal(p *os.Process, sig syscall.Signal) {
	testenv.Check(s.t, p.Signal(sig))
	for status := syscall.WaitStatus(0); sig == syscall.SIGSTOP && !status.Stopped(); {
		if _, err := syscall.Wait4(p.Pid, &status, syscall.WUNTRACED, nil); !errors.Is(err, syscall.EINTR) {
			testenv.Check(s.t, err)
		}
	}
}

var faults = map[string]func(*site){
	"late starters": func(s *site) {
		first, second := s.joined(0), s.joined(2, 3)
		s.succeed(first, second, s.host(1))
		if hasStream(s.t, connect(s.t, s.proxy.url()), "job") {
			s.t.Error("the stream is still there")
		}
	},
	"two runs on one broker": func(s *site) {
		one := s.running()
		s.role.Run = "job-2"
		two := s.running()
		s.succeed(one...)
		s.succeed(two...)
	},
	"broker killed and restarted": func(s *site) {
		hosts := s.running()
		for range 3 {
			s.killBroker()
			s.startBroker()
			hosts[0].progress()
		}
		s.succeed(hosts...)
	},
	"broker shut down and restarted": func(s *site) {
		hosts := s.running()
		for range 3 {
			s.broker.shutDown()
			s.proxy.point("")
			s.startBroker()
			hosts[0].progress()
		}
		s.succeed(hosts...)
	},
	"two brief cuts, far apart, while waiting for a late starter": func(s *site) {
		s.role.BrokerTimeout = briefSilence
		pulls := overhear(s.t, connect(s.t, s.broker.url()), "$JS.API.CONSUMER.MSG.NEXT.>")
		first := s.host(0, 1)
		consumer := next(s.t, pulls).Subject
		for _, quiet := range []time.Duration{time.Second, briefSilence} {
			<-time.After(quiet) // the distance between the faults
			s.proxy.point(s.broker.address())
			for old := consumer; consumer == old; {
				consumer = next(s.t, pulls).Subject
			}
		}
		s.succeed(first, s.host(2, 3))
	},
	"broker restarted, with the client's defaults": func(s *site) {
		s.role.ClientDefaults = true
		first := s.joined(0, 1)
		second := s.host(2, 3)
		first.progress()
		s.killBroker()
		s.startBroker()
		s.succeed(first, second)
	},
	"acknowledgements lost": func(s *site) {
		const cuts = 10
		hosts := s.running()
		data := overhear(s.t, connect(s.t, s.proxy.url()), "parley.job.to.*")
		s.proxy.cuts.Store(cuts)
		for seen, repeats := map[string]bool{}, 0; repeats < cuts/2; {
			msg := next(s.t, data)
			if seen[msg.Subject+string(msg.Data)] {
				repeats++
			}
			seen[msg.Subject+string(msg.Data)] = true
		}
		s.succeed(hosts...)
	},
	"a host never starts": func(s *site) {
		waiting := s.joined(0)
		s.role.JoinTimeout = briefSilence
		s.neverStart([]*child{s.host(1), waiting}, "JoinTimeout", "no host has claimed nodes 2-3")
	},
	"a host killed, and restarted": func(s *site) {
		s.role.LostAfter = briefSilence
		hosts := s.running()
		hosts[2].kill()
		s.neverStart([]*child{s.host(2, 3)}, "refused=true", "already started")
		s.fail(hosts[:2], "lost=true", "from the host of nodes 2-3")
		s.neverStart([]*child{s.host(2, 3)}, "refused=true")

		testenv.Check(s.t, natsnet.Delete(s.t.Context(), connect(s.t, s.proxy.url()), "job"))
		s.role.LostAfter = 0
		s.succeed(s.host(0, 1, 2, 3))
	},
	"a host paused": func(s *site) {
		s.role.LostAfter = briefSilence
		hosts := s.running()
		s.signal(hosts[1].cmd.Process, syscall.SIGSTOP)
		s.fail([]*child{hosts[0], hosts[2]}, "lost=true", "from the host of node 1")
		s.signal(hosts[1].cmd.Process, syscall.SIGCONT)
		s.fail(hosts[1:2], "lost=true", "from the host of node 1")
	},
	"a host cut off alone": func(s *site) {
		s.role.LostAfter = briefSilence
		hosts := []*child{s.host(0), s.host(1)}
		way := startProxy(s.t, s.broker.address())
		s.role.URL = way.url()
		alone := s.host(2, 3)
		hosts[0].progress()
		way.point("")
		s.fail(hosts, "lost=true", "from the host of nodes 2-3")
		way.point(s.broker.address())
		s.fail([]*child{alone}, "lost=true", "from the host of nodes 2-3")
	},
	"a broker paused for longer than LostAfter": func(s *site) {
		s.role.LostAfter = briefSilence
		hosts := s.running()
		s.signal(s.broker.process, syscall.SIGSTOP)
		<-time.After(briefSilence + time.Second) // the length of the fault
		s.signal(s.broker.process, syscall.SIGCONT)
		s.succeed(hosts...)
	},
	"a twin of a live host": func(s *site) {
		hosts := s.running()
		s.neverStart([]*child{s.host(1)}, "refused=true", "already started")
		s.succeed(hosts...)
	},
	"a node claimed twice": func(s *site) {
		s.neverStart([]*child{s.joined(0, 1), s.joined(1, 2), s.host(3)}, "node 1 is claimed twice")
	},
	"graphs differ": func(s *site) {
		first := s.joined(0, 1)
		s.role.Size = 5
		s.neverStart([]*child{first, s.host(2, 3)}, "the graphs differ")
	},
	"a process returns an error": func(s *site) {
		hosts := s.running()
		hosts[0].tell("fail")
		s.fail(hosts, "node 0: the disk is on fire", "lost=false")
	},
	"a process panics": func(s *site) {
		hosts := s.running()
		hosts[0].tell("panic")
		s.fail(hosts, "the disk is on fire", "lost=false")
	},
	"broker gone": func(s *site) {
		s.role.BrokerTimeout = briefSilence
		hosts := s.running()
		s.killBroker()
		s.fail(hosts, "gave up on the broker", "the connection is down", "lost=false", "cancelled=false")
	},
	"broker wiped": func(s *site) {
		hosts := s.running()
		s.killBroker()
		s.store = s.t.TempDir()
		s.startBroker()
		s.fail(hosts, "no longer has stream parley-job")
	},
	"broker rolled back": func(s *site) {
		hosts, backup := s.running(), s.t.TempDir()
		s.killBroker()
		testenv.Check(s.t, os.CopyFS(backup, os.DirFS(s.store)))
		s.startBroker()
		hosts[0].progress()
		s.killBroker()
		s.store = backup
		s.startBroker()
		s.fail(hosts, "rolled back")
	},
	"a malformed frame": func(s *site) {
		hosts := s.running()
		_, err := jetStream(s.t, connect(s.t, s.proxy.url())).Publish(s.t.Context(), "parley.job.all.x", []byte("hello"))
		testenv.Check(s.t, err)
		s.fail(hosts, "malformed")
	},
	"cancel while the broker is down": func(s *site) {
		hosts := s.running()
		s.killBroker()
		s.cancel(hosts)
	},
	"cancel while the broker is frozen": func(s *site) {
		hosts := s.running()
		s.signal(s.broker.process, syscall.SIGSTOP)
		s.cancel(hosts)
	},
}

// cancel relies on the hosts' BrokerTimeout, an hour, to show that they do not wait for it.
func (s *site) cancel(hosts []*child) {
	for _, h := range hosts {
		h.tell("cancel")
	}
	s.fail(hosts, "cancelled=true")
}

func TestFaults(t *testing.T) {
	t.Parallel()
	// More at once would starve each other's hosts on a small machine.
	slots := make(chan struct{}, 10)
	cases := map[string]func(*testing.T){}
	for name, fault := range faults {
		cases[name] = func(t *testing.T) {
			slots <- struct{}{}
			t.Cleanup(func() { <-slots })
			fault(newSite(t))
		}
	}
	together(t, cases)
}
