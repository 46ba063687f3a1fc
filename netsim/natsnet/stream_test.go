package natsnet

import (
	"testing"
	"time"
)

func TestWhichVersionsAreRefused(t *testing.T) {
	for version, refused := range map[string]bool{
		"1.4.1": true, "2.2.0": true, "2.9.25": true, "2.10.0": true, "2.10.7": true, "2.10.13": true,
		"2.10.14": false, "2.10.100": false, "2.11.0-RC.1": false, "2.100.0": false, "3.0.0": false, "": false, "custom": false,
	} {
		if err := checkVersion(version); (err != nil) != refused {
			t.Errorf("%q: got the error %v, want one: %t", version, err, refused)
		}
	}
}

func TestTriesWithinBrokerTimeout(t *testing.T) {
	for _, c := range []struct {
		replicas int
		upload   time.Duration
		want     int
	}{{1, 0, 4}, {3, 0, 9}, {3, 15 * time.Second, 3}} {
		s := settings{lostAfter: 15 * time.Second, brokerTimeout: time.Minute, replicas: optional[int]{c.replicas, true}}
		b := newBroker(t.Context(), nil, "job", s)
		tries, allowed := 1, b.firstTry+c.upload
		for outage := time.Duration(0); outage < s.brokerTimeout; outage += allowed {
			tries, allowed = tries+1, b.longer(allowed, c.upload)
		}
		if tries != c.want {
			t.Errorf("%d replicas and an upload of %v: %d tries, want %d", c.replicas, c.upload, tries, c.want)
		}
	}
}
