package allocator

import (
	"maps"
	"math"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/mempool"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// Pool only counts memory. Each allocation gets addresses that no other has had, so
// that a stale pointer is never another buffer's.
type Pool struct {
	// Name is its handle, which the caller of NewPool or Import sets.
	Name effect.Subject
	Kind cu.PoolKind
	// Device is nil for memory that the CPU can use.
	Device    *Device
	Shareable bool
	Account   mempool.Account

	all *Allocator
	// source is the pool that an imported one stands for.
	source *Pool
	// shared is set once other processes can have it, and for one that is theirs.
	shared *poolSegment
	grants vm.Grants
	live   map[uint64]*Allocation
	closed bool
}

func (p *Pool) String() string { return p.Name.String() }

// NewPool returns an empty pool.
func (m *Allocator) NewPool(config cu.PoolConfig) (*Pool, error) {
	kind := config.Kind
	dev, err := m.deviceOf(m.Cards.PoolDevice(&kind))
	switch {
	case err != nil:
		return nil, err
	case config.MaxBytes < 0:
		return nil, apierr.Invalid("the size %d is negative", config.MaxBytes)
	case config.Shareable && (kind.Managed || kind.Location.Type == cu.LocationHost):
		return nil, apierr.Invalid("a pool of %v cannot be shared", kind)
	case config.Shareable && dev == nil:
		return nil, apierr.New(cu.ErrNotSupported, "the simulator cannot share a pool of host memory")
	}
	p := &Pool{all: m, Kind: kind, Device: dev, Shareable: config.Shareable, grants: vm.Grants{dev.card(): cu.ProtReadWrite}, live: map[uint64]*Allocation{}}
	p.Account.Source, p.Account.MaxBytes = p, config.MaxBytes
	if kind.Managed {
		for _, card := range m.Cards {
			p.grants[card] = cu.ProtReadWrite
		}
	}
	m.pools = append(m.pools, p)
	return p, nil
}

// SetAccess changes who may use the pool's memory.
func (p *Pool) SetAccess(list []cu.Grant) error {
	checked, err := p.all.Cards.CheckGrants(p.Device.card(), list)
	if err != nil {
		return err
	}
	for who, protection := range checked {
		if protection != cu.ProtReadWrite && (who == p.Device.card() || p.Kind.Managed) {
			return apierr.New(cu.ErrInvalidDevice, "%v cannot be closed to where it lives", p)
		}
	}
	maps.Copy(p.grants, checked)
	return nil
}

// Access returns what a location may do with the pool's memory.
func (p *Pool) Access(by cu.Location) (cu.Protection, error) {
	card, err := p.all.Cards.At(by)
	if err != nil {
		return 0, err
	}
	return p.grants[card], nil
}

// Node returns the parameters of a node that allocates as p would. It takes only the device and the grants.
func (p *Pool) Node(bytes int) (cu.AllocNode, error) {
	params := cu.AllocNode{Bytes: bytes}
	if p.Device == nil || p.Kind.Managed {
		return params, apierr.New(cu.ErrNotSupported, "a graph allocates only device memory, which %v does not hold", p)
	}
	for _, card := range p.all.Cards {
		if card != p.Device.Device && p.grants[card] != cu.ProtNone {
			params.Grants = append(params.Grants, cu.Grant{Location: cu.OnDevice(card.Ordinal), Protection: p.grants[card]})
		}
	}
	return params, nil
}

// Close gives back what it can. The rest follows as the allocations are freed.
func (p *Pool) Close() {
	p.closed, p.Account.Threshold = true, 0
	p.shared.release()
	p.retire()
}

// retire gives back what a closed pool can, and forgets it once it holds nothing.
func (p *Pool) retire() {
	if p.Account.Shrink(0); p.ended() {
		p.all.pools = slices.DeleteFunc(p.all.pools, func(other *Pool) bool { return other == p })
	}
}

func (p *Pool) ended() bool { return p.closed && p.Account.Empty() && len(p.live) == 0 }

// Room implements [mempool.Source]. The host counts each allocation, and not what the pool holds.
func (p *Pool) Room(bytes int) (free int, err error) {
	if p.Device == nil {
		return math.MaxInt, p.all.checkPinned(bytes)
	}
	err = p.Device.makeRoom(bytes)
	return p.Device.Free(), err
}

// Take implements [mempool.Source].
func (p *Pool) Take(bytes int) {
	if p.Device != nil {
		p.Device.used += bytes
	}
}

// TrimPools is what a synchronize does to every pool.
func (m *Allocator) TrimPools() {
	m.pools = slices.DeleteFunc(m.pools, func(p *Pool) bool {
		p.Account.Shrink(p.Account.Threshold)
		return p.ended()
	})
}
