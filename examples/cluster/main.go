// Cluster runs one process on several hosts: the nodes elect a leader, which sets
// off a job that spreads over all of them, and every host learns when it is done.
//
// With no flags it starts a broker on loopback and three hosts as child
// processes. As one host of a real deployment:
//
//	cluster -nats nats://broker:4222 -run job-1 -nodes 0-3
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
	"github.com/parley/parley/topology"
)

func main() {
	url := flag.String("nats", "", "the broker's `URL`; without it, start a broker and three hosts here")
	creds := flag.String("creds", "", "a NATS credentials `file`; a password or token goes in the URL")
	name := flag.String("run", "", "the run's `name`: the same on every host, and fresh for each run")
	nodes := flag.String("nodes", "", "this host's nodes, as a `list` such as 0-3,7")
	size := flag.Int("size", 12, "the number of nodes on all hosts together")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var err error
	switch {
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case *size < 1 || *size > maxSize:
		err = fmt.Errorf("-size is %d: want 1 to %d", *size, maxSize)
	case *url+*creds+*name+*nodes == "":
		err = demo(ctx, os.Stdout, *size)
	case *url == "" || *name == "" || *nodes == "":
		err = errors.New("a host needs all of -nats, -run and -nodes")
	default:
		err = host(ctx, os.Stdout, *url, *creds, *name, *nodes, *size)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

const maxSize = 1000

// host runs this machine's share of the nodes.
func host(ctx context.Context, w io.Writer, url, creds, name, list string, size int) error {
	nodes, err := parseNodes(list, size)
	if err != nil {
		return err
	}
	opts := []nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(10), // notice a dead link, but bear with a slow one
	}
	if creds != "" {
		opts = append(opts, nats.UserCredentials(creds))
	}
	nc, err := nats.Connect(url, opts...)
	if err != nil {
		return fmt.Errorf("connecting to the broker: %w", err)
	}
	defer nc.Close()

	results := make([]result, size)
	stats, err := netsim.Run(ctx, topology.Complete(size), func(ctx context.Context, n *netsim.Node) error {
		return process(ctx, n, &results[n.Index()])
	}, natsnet.Host(nc, name, nodes)) // without this option, all the nodes would run here
	if err != nil {
		return err
	}
	leader := results[nodes[0]].leader
	fmt.Fprintf(w, "host of %s: node %d leads; the job is done; %d messages sent from here\n", list, leader, stats.Sent)
	if primes := results[leader].primes; primes > 0 {
		fmt.Fprintf(w, "leader: there are %d primes below %d\n", primes, limit)
	}
	return nil
}

func parseNodes(list string, size int) (nodes []int, err error) {
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.Atoi(from)
		last, err2 := strconv.Atoi(to)
		if err1 != nil || err2 != nil || first > last || last >= size {
			return nil, fmt.Errorf("-nodes has %q: want a node or a range within 0-%d (see -size)", part, size-1)
		}
		for node := first; node <= last; node++ {
			nodes = append(nodes, node)
		}
	}
	return nodes, nil
}
