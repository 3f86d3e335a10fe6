//go:build linux && cgo

package abuse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/cutwin/cutwin/cu"
)

// hang is far longer than any call should take.
const hang = time.Minute

// call is a method with its receiver and arguments. A variadic list is one argument.
type call struct {
	*method
	on   any
	args []reflect.Value
}

func (c call) String() string {
	var args []string
	for _, arg := range c.args {
		args = append(args, describeValue(arg.Interface()))
	}
	return fmt.Sprintf("%s on %s (%s)", c.name, describeValue(c.on), strings.Join(args, ", "))
}

func describeValue(v any) string {
	switch v := v.(type) {
	case []byte:
		return fmt.Sprintf("%d bytes", len(v))
	case cu.Driver, context.Context, *os.File:
		return fmt.Sprintf("%T", v)
	default:
		return fmt.Sprintf("%.300s", fmt.Sprintf("%T(%+v)", v, v))
	}
}

func describeResults(results []reflect.Value, err error) string {
	var all []string
	for _, r := range results {
		all = append(all, describeValue(r.Interface()))
	}
	return fmt.Sprint(all, " ", err)
}

// failf reports a broken rule with the calls that led to it, once for each method.
func (w *world) failf(c call, format string, args ...any) {
	if !w.tally.isNew(c.name + format) {
		return
	}
	w.t.Errorf("%s\n%s", w.describe(c), fmt.Sprintf(format, args...))
}

func (w *world) describe(c call) string {
	w.mu.Lock()
	before := slices.Clone(w.history[max(0, len(w.history)-4):])
	w.mu.Unlock()
	return fmt.Sprintf("-seed %d: after %q\n%v", w.seed, before, c)
}

// invoke makes a call, holds it to the rules that every call has, and learns from it.
func (p *player) invoke(c call) (results []reflect.Value, err error) {
	p.mu.Lock()
	wasClosed := p.closed[c.on]
	misfit := slices.ContainsFunc(c.args, func(arg reflect.Value) bool {
		return isHandle(arg.Type()) && p.driverOf[arg.Interface()] != nil &&
			(p.closed[arg.Interface()] || p.driverOf[arg.Interface()] != p.driverOf[c.on])
	})
	p.mu.Unlock()
	if *callsFlag {
		fmt.Println(p.seed, c)
	}
	results, ok := p.guarded(c)
	if !ok {
		return nil, errors.New("it panicked")
	}
	if c.fails() {
		err, _ = results[len(results)-1].Interface().(error)
		results = results[:len(results)-1]
		p.check(c, results, err, wasClosed, misfit)
	}
	if *callsFlag {
		fmt.Printf("\t%.300s\n", describeResults(results, err))
	}
	p.tally.count(c.method, err)
	p.learn(c, results, err)
	if c.name == "Graph.Add" && err == nil {
		// Only the node knows the address, which somebody must free.
		if params, _ := results[0].Interface().(cu.Node).Params(); params != nil && params.NodeType() == cu.NodeAlloc {
			p.learn(c, []reflect.Value{reflect.ValueOf(params.(cu.AllocNode).Ptr)}, nil)
		}
	}
	return results, err
}

func (p *player) guarded(c call) (results []reflect.Value, ok bool) {
	watchdog := time.AfterFunc(hang, func() {
		debug.SetTraceback("all")
		panic("a call hangs: " + p.describe(c))
	})
	defer watchdog.Stop()
	defer func() {
		if v := recover(); v != nil {
			p.failf(c, "panic: %v\n%s", v, debug.Stack())
		}
	}()
	f := reflect.ValueOf(c.on).MethodByName(c.Name)
	if c.Type.IsVariadic() {
		return f.CallSlice(c.args), true
	}
	return f.Call(c.args), true
}

func (p *player) check(c call, results []reflect.Value, err error, wasClosed, misfit bool) {
	var failure *cu.Error
	switch {
	case err == nil && wasClosed && c.Name != "Close":
		p.failf(c, "it succeeded on a closed handle")
	case err == nil && misfit:
		p.failf(c, "it accepted a handle that is closed, or of another driver")
	case err == nil:
		if slices.ContainsFunc(results, func(v reflect.Value) bool { return isHandle(v.Type()) && v.IsNil() }) {
			p.failf(c, "it returned neither a handle nor an error")
		}
	case slices.ContainsFunc(results, func(v reflect.Value) bool { return v.Type().Implements(reflect.TypeFor[io.Closer]()) && !v.IsNil() }):
		p.failf(c, "it returned a handle or a file with the error %v", err)
	case errors.Is(err, context.Canceled) || errors.Is(err, errBrokenWriter):
	case !errors.As(err, &failure) || failure.Op == "" || failure.Code == cu.Success:
		p.failf(c, "its error is no *cu.Error with an Op and a Code: %#v", err)
	case failure.Code == cu.ErrUnknown && !strings.Contains(err.Error(), "host function"):
		p.failf(c, "its error names no cause: %v", err)
	case strings.Contains(err.Error(), "%!") && !strings.Contains(err.Error(), "%s%n"):
		p.failf(c, "its error is badly formatted: %v", err)
	}
}
