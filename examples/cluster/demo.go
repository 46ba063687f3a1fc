package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/sync/errgroup"
)

// demo starts a broker, and then this program once for each of three hosts.
func demo(ctx context.Context, w io.Writer, size int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	store, err := os.MkdirTemp("", "cluster")
	if err != nil {
		return err
	}
	defer os.RemoveAll(store)
	broker, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: store,
	})
	if err != nil {
		return err
	}
	broker.Start()
	defer broker.Shutdown()
	if !broker.ReadyForConnections(time.Minute) {
		return errors.New("the broker did not start")
	}

	printed := make([][]byte, min(3, size))
	hosts, ctx := errgroup.WithContext(ctx)
	for i := range printed {
		nodes := fmt.Sprint(i*size/len(printed), "-", (i+1)*size/len(printed)-1)
		args := []string{"-nats", broker.ClientURL(), "-run", "demo", "-size", fmt.Sprint(size), "-nodes", nodes}
		fmt.Fprintln(w, "starting: cluster", strings.Join(args, " "))
		child := exec.CommandContext(ctx, self, args...)
		child.Stderr = os.Stderr
		hosts.Go(func() (err error) {
			printed[i], err = child.Output()
			if err != nil {
				return fmt.Errorf("the host of %s: %w", nodes, err)
			}
			return nil
		})
	}
	err = hosts.Wait()
	for _, text := range printed {
		fmt.Fprintf(w, "%s", text)
	}
	return err
}
