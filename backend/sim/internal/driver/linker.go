package driver

import (
	"github.com/cutwin/cutwin/backend/sim/internal/loader"
	"github.com/cutwin/cutwin/cu"
)

type linkerBase struct{ cu.UnimplementedLinker }

type linker struct {
	linkerBase
	handle
	owner *gpuContext
	link  *loader.Link
}

func (c *gpuContext) NewLinker(opts ...cu.ModuleOption) (cu.Linker, error) {
	return get(c, "cuLinkCreate", func() (cu.Linker, error) {
		job, err := loader.NewLink(opts)
		if err != nil {
			return nil, err
		}
		l := &linker{owner: c, link: job}
		c.adopt(l, "linker")
		return l, nil
	})
}

func (l *linker) As(target any) bool { return as(l, target) }

func (l *linker) Add(name string, image []byte) error {
	in := l.core.dev.target().ParseInput(name, image)
	return l.do("cuLinkAddData", func() error { return l.link.Add(in) })
}

func (l *linker) Complete() ([]byte, error) {
	return get(l, "cuLinkComplete", func() ([]byte, error) { return l.link.Complete(l) })
}

func (l *linker) Log() string {
	l.drv.Sched.Lock()
	defer l.drv.Sched.Unlock()
	return l.link.Log()
}

func (l *linker) drop() {
	l.link.Drop()
	l.owner.disown(l)
}

func (l *linker) Close() error { return l.closeNow("cuLinkDestroy", l) }
