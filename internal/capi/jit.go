//go:build linux && cgo

package capi

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/fatbin/layout"
)

// maxListed limits the options or attributes of one call, so that a wild count reads no memory.
const maxListed = 1024

// listed returns one of the caller's arrays.
func listed[T any](what string, first *T, count uint32) ([]T, error) {
	switch {
	case count > maxListed:
		return nil, invalid("%d %s; the limit is %d", count, what, maxListed)
	case count > 0 && first == nil:
		return nil, null("the array of " + what)
	}
	return unsafe.Slice(first, count), nil
}

// jit is the caller's options for the compiler, some of which receive answers.
type jit struct {
	opts       []cu.ModuleOption
	info, errs logBuffer
	wallTime   *uintptr
	spent      time.Duration
}

type logBuffer struct {
	at, room uintptr
	filled   *uintptr
}

func (b logBuffer) write(text string) {
	if b.at == 0 || b.room == 0 {
		text = ""
	} else {
		text = text[:min(len(text), int(b.room)-1)]
		putString(abi.At[byte](b.at), int(b.room), text)
	}
	set(b.filled, uintptr(len(text)))
}

func (c call) readJIT(count uint32, options *cu.JITOption, values *uintptr) (*jit, error) {
	keys, err := listed("options", options, count)
	if err != nil {
		return nil, err
	}
	places, err := listed("option values", values, count)
	if err != nil {
		return nil, err
	}
	j := new(jit)
	for i, key := range keys {
		// Callers often store an unsigned into the pointer, and leave its other half as it was.
		place := &places[i]
		number := uintptr(uint32(*place))
		switch opt := cu.JIT(key, int(number)); {
		case opt.Valid():
			j.opts = append(j.opts, opt)
		case key == abi.JITWallTime:
			j.wallTime = place
		case key == abi.JITInfoLog:
			j.info.at = *place
		case key == abi.JITInfoLogSize:
			j.info.room, j.info.filled = number, place
		case key == abi.JITErrorLog:
			j.errs.at = *place
		case key == abi.JITErrorLogSize:
			j.errs.room, j.errs.filled = number, place
		case key < 0 || key >= abi.JITOptionCount:
			return nil, invalid("there is no %v", key)
		case number != 0:
			return nil, c.unsupported(fmt.Sprintf("JIT option %d", key))
		}
	}
	return j, nil
}

// run calls the compiler, which returns its log, and gives the caller the answers.
func (j *jit) run(compile func() (log string, err error)) error {
	start := time.Now()
	log, err := compile()
	j.spent += time.Since(start)
	set(j.wallTime, uintptr(math.Float32bits(float32(j.spent.Seconds()*1000))))
	if err != nil {
		j.info.write("")
		j.errs.write(detailOf(err))
		return err
	}
	j.info.write(log)
	j.errs.write("")
	return nil
}

// imageAt returns the image of which C gives only the start.
func imageAt(addr uintptr) ([]byte, error) {
	measure := func(addr uintptr) ([]byte, error) {
		if text := abi.Text(addr, layout.MaxTextBytes+1); len(text) <= layout.MaxTextBytes && layout.Identify(text) == layout.Text {
			return text, nil // Length would look at each byte by itself
		}
		n, err := layout.Length(func(n int) []byte { return abi.Bytes(addr, n) })
		return abi.Bytes(addr, n), err
	}
	image, err := measure(addr)
	if err == nil && layout.Identify(image) == layout.Wrapper {
		var inner uint64
		if inner, err = layout.Unwrap(image); err == nil {
			image, err = measure(uintptr(inner))
		}
	}
	if err != nil {
		return nil, fail(cu.ErrInvalidImage, "%v", err)
	}
	return image, nil
}

func imageFile(path *byte) ([]byte, error) {
	name := abi.String(path)
	info, err := os.Stat(name)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New(name + " is not a regular file")
	case info.Size() > layout.MaxImageBytes:
		return nil, fail(cu.ErrInvalidImage, "%s has %d bytes; the limit is %d", name, info.Size(), layout.MaxImageBytes)
	default:
		var image []byte
		if image, err = os.ReadFile(name); err == nil {
			return image, nil
		}
	}
	return nil, fail(cu.ErrFileNotFound, "%v", err)
}
