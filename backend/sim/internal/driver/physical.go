package driver

import (
	"os"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

type physicalBase struct{ cu.UnimplementedPhysicalMemory }

// physical is a handle to physical memory.
type physical struct {
	physicalBase
	handle
	mem *allocator.Physical
	// owner is nil if the C API made it, where it outlasts any context.
	owner    *gpuContext
	imported bool
}

func (d *driver) physicalHandle(owner *gpuContext, m *allocator.Physical) *physical {
	p := &physical{mem: m, owner: owner}
	d.adoptIn(owner, p, "physical memory")
	m.Retain()
	return p
}

func (c *gpuContext) Granularity(cu.PhysicalConfig) (minimum, recommended int, err error) {
	minimum, err = get(c, "cuMemGetAllocationGranularity", func() (int, error) { return vm.Granularity, nil })
	return minimum, minimum, err
}

func (d *driver) newPhysical(owner *gpuContext, bytes int, config cu.PhysicalConfig) (cu.PhysicalMemory, error) {
	m, err := d.mem.NewPhysical(bytes, config)
	if err != nil {
		return nil, err
	}
	p := d.physicalHandle(owner, m)
	m.ID, m.Name = p.id, &p.handle
	return p, nil
}

func (c *gpuContext) NewPhysical(bytes int, config cu.PhysicalConfig) (cu.PhysicalMemory, error) {
	if config.Location == (cu.Location{}) {
		config.Location = cu.OnDevice(c.core.dev.Ordinal())
	}
	return get(c, "cuMemCreate", func() (cu.PhysicalMemory, error) { return c.drv.newPhysical(c, bytes, config) })
}

func (d *driver) importPhysical(owner *gpuContext, file *os.File) (cu.PhysicalMemory, error) {
	m, err := d.mem.ImportPhysical(file)
	if err != nil {
		return nil, err
	}
	p := d.physicalHandle(owner, m)
	if p.imported = true; m.Name == nil {
		m.ID, m.Name = p.id, &p.handle
	}
	return p, nil
}

func (c *gpuContext) ImportPhysical(file *os.File) (cu.PhysicalMemory, error) {
	return get(c, "cuMemImportFromShareableHandle", func() (cu.PhysicalMemory, error) { return c.drv.importPhysical(c, file) })
}

func (p *physical) As(target any) bool { return as(p, target) }

func (p *physical) heldBytes() int { return p.mem.Size }

func (p *physical) Size() int {
	if p.imported {
		return 0
	}
	return p.mem.Size
}

func (p *physical) Config() (cu.PhysicalConfig, error) {
	return get(p, "cuMemGetAllocationPropertiesFromHandle", func() (cu.PhysicalConfig, error) { return p.mem.Config, nil })
}

func (p *physical) Export() (*os.File, error) {
	return get(p, "cuMemExportToShareableHandle", func() (*os.File, error) {
		if !p.mem.Config.Shareable {
			return nil, apierr.Invalid("%v was not made shareable", p)
		}
		return p.mem.Export()
	})
}

func (p *physical) drop() {
	p.drv.disownIn(p.owner, p)
	p.mem.Release()
}

func (p *physical) Close() error { return p.closeNow("cuMemRelease", p) }
