//go:build linux && cgo

package capi

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/fatbin/layout"
)

var linkers = newTable[abi.Linker]("link", func(l *linker) *liveContext { return l.owner })

type linker struct {
	cu.Linker
	owner *liveContext

	mu  sync.Mutex
	jit *jit
	// images keeps what cuLinkComplete gave out, which C may use until the link is destroyed.
	images [][]byte
}

func (c call) cuLinkCreateV2(count uint32, options *cu.JITOption, values *uintptr, out *abi.Linker) error {
	return c.onContext(0, func(live *liveContext) error {
		j, err := c.readJIT(count, options, values)
		if err != nil {
			return err
		}
		return j.run(func() (string, error) {
			l, err := live.NewLinker(j.opts...)
			if err == nil {
				*out = linkers.Add(&linker{Linker: l, owner: live, jit: j})
			}
			return "", err
		})
	})
}

// onLinker calls body, and answers the options that the link was created with.
func onLinker(h abi.Linker, body func(*linker) error) error {
	return linkers.Use(h, func(l *linker) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.jit.run(func() (string, error) {
			err := body(l)
			return l.Log(), err
		})
	})
}

func isOfWholeLink(option cu.JITOption) bool {
	switch option {
	case abi.JITWallTime, abi.JITInfoLog, abi.JITErrorLog, cu.JITTargetFromContext, cu.JITTarget:
		return true
	default:
		return false
	}
}

// addInput reads an input's own options too. The simulator compiles the same under all.
func (c call) addInput(h abi.Linker, kind abi.InputType, name *byte, count uint32, options *cu.JITOption, values *uintptr, read func() ([]byte, error)) error {
	return onLinker(h, func(l *linker) error {
		switch _, err := c.readJIT(count, options, values); {
		case err != nil:
			return err
		case slices.ContainsFunc(unsafe.Slice(options, count), isOfWholeLink):
			return invalid("the options of an input cannot give a target, a log or the time: cuLinkCreate takes those")
		case kind < 0 || kind >= abi.InputCount:
			return invalid("there is no input type %d", kind)
		case kind > abi.InputLibrary:
			return c.unsupported("link-time IR")
		}
		image, err := read()
		if err != nil {
			return err
		}
		return aboutCode(l.Add(abi.String(name), image))
	})
}

func (c call) cuLinkAddDataV2(h abi.Linker, kind abi.InputType, data uintptr, size int, name *byte, count uint32, options *cu.JITOption, values *uintptr) error {
	return c.addInput(h, kind, name, count, options, values, func() ([]byte, error) {
		if data == 0 || size < 1 || size > layout.MaxImageBytes {
			return nil, invalid("the input is %d bytes at %#x", uint(size), data)
		}
		return abi.Bytes(data, size), nil
	})
}

func (c call) cuLinkAddFileV2(h abi.Linker, kind abi.InputType, path *byte, count uint32, options *cu.JITOption, values *uintptr) error {
	return c.addInput(h, kind, path, count, options, values, func() ([]byte, error) { return imageFile(path) })
}

func (call) cuLinkComplete(h abi.Linker, out *uintptr, size *int) error {
	return onLinker(h, func(l *linker) error {
		image, err := l.Complete()
		if err != nil {
			return aboutCode(err)
		}
		set(size, len(image))
		// The image may be text, and cuModuleLoadData takes no size.
		image = append(image, 0)
		l.images = append(l.images, image)
		*out = abi.Addr(&image[0])
		return nil
	})
}

func (call) cuLinkDestroy(h abi.Linker) error {
	l, err := linkers.Remove(h)
	if err != nil {
		return err
	}
	return l.Close()
}
