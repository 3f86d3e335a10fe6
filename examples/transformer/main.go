// Command transformer runs a small transformer block of half weights as one captured graph of bound
// kernels and matrix products, and checks it against the CPU. With --listen it then serves it.
//
//	go run ./examples/transformer [--backend sim|nvidia] [--listen localhost:8080]
//	curl -d 'Some text' localhost:8080/next
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/signal"

	"github.com/spf13/pflag"

	"github.com/cutwin/cutwin/backend"
)

const (
	usage  = "usage: transformer [--backend sim|nvidia] [--listen ADDRESS]"
	sample = "A green run means a right kernel"
	// tolerance allows for activations that are halves, of logits that are near 1.
	tolerance = 0.01
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "transformer:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, args []string, stdout io.Writer) (err error) {
	flags := pflag.NewFlagSet("transformer", pflag.ContinueOnError)
	flags.Usage = func() {}
	name := flags.String("backend", backend.NameFromEnv(backend.Sim), "sim or nvidia")
	address := flags.String("listen", "", "where to serve POST /next")
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		_, err := fmt.Fprintln(stdout, usage)
		return err
	case err != nil:
		return fmt.Errorf("%w\n%s", err, usage)
	case flags.NArg() != 0:
		return errors.New(usage)
	}

	drv, err := backend.Open(*name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, drv.Close()) }()
	dev, err := drv.Device(0)
	if err != nil {
		return err
	}
	gpu, err := dev.PrimaryContext()
	if err != nil {
		return err
	}
	w := randomWeights(1)
	m, err := newModel(ctx, gpu, w)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()
	for n := range len(sample) {
		if err := check(ctx, m, w, []byte(sample[:n+1])); err != nil {
			return err
		}
	}
	if _, err := fmt.Fprintf(stdout, "backend  %s\nchecked  %d texts against the CPU\n", drv.Name(), len(sample)); err != nil || *address == "" {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *address)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(stdout, "serving  http://%s/next\n", listener.Addr()); err != nil {
		return errors.Join(err, listener.Close())
	}
	return serve(ctx, listener, m)
}

func check(ctx context.Context, m *model, w weights[table], text []byte) error {
	got, err := m.logits(ctx, text)
	if err != nil {
		return err
	}
	for i, want := range reference(w, text) {
		if !(math.Abs(float64(got[i])-want) <= tolerance) {
			return fmt.Errorf("after %q, byte %d has the logit %v, and on the CPU %v", text, i, got[i], want)
		}
	}
	return nil
}
