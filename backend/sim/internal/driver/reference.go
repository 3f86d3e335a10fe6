package driver

import (
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

func (extension) Bind(op string, arg cu.Module, r simext.Reference) error {
	m, err := unwrap[*module](arg, "module")
	if err != nil {
		return err
	}
	resource, foreign := ownResource(r.Resource)
	return m.do(op, func() error {
		i, err := m.Reference(m, r.Name, r.Surface)
		if err != nil {
			return err
		}
		im := new(exec.Image)
		switch {
		case foreign != nil:
			return foreign
		case resource == nil:
		case r.Surface:
			err = m.owner.openSurface(im, resource.(cu.ArrayResource).Array.(*gpuArray))
		default:
			err = m.owner.open(im, resource, r.Desc, nil)
		}
		if err != nil {
			return err
		}
		if m.unbind(i); resource != nil {
			m.owner.addImage(im, exec.ReferenceName(r.Name), m.drv.Here())
			m.bound[i] = im
		}
		m.variables.Instance = m.variables.Instance.Bind(i, im.Number.Load())
		return nil
	})
}

// unbind ends the image of a reference. Kernels that were launched with it keep it.
func (m *module) unbind(variable int) {
	if im := m.bound[variable]; im != nil {
		m.dropImage(im, "")
		delete(m.bound, variable)
	}
}
