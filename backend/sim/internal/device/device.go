// Package device is a model of card: its attributes and limits, and which kernels and launches fit it.
package device

import (
	"crypto/sha256"
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

// Capability returns the compute capability as PTX names it, such as 90.
func (d *Device) Capability() int {
	return 10*d.Attr(cu.AttrComputeCapabilityMajor) + d.Attr(cu.AttrComputeCapabilityMinor)
}

// Device is one card: its number, and what its profile says. It never changes.
type Device struct {
	Ordinal          int
	Name             string
	TotalMem         int
	GreatestPriority cu.Priority
	Limits           map[cu.Limit]int
	Attributes       map[cu.DeviceAttr]int
	SingleMipTail    bool
	// table has the attributes with low numbers, which every launch reads. It may be nil.
	table *[256]int
}

// Labels returns the name of the card's profile.
func (d *Device) Labels() []string { return []string{d.Name} }

// Attr returns an attribute, or 0 if the card lacks it.
func (d *Device) Attr(a cu.DeviceAttr) int {
	if d.table != nil && uint(a) < uint(len(d.table)) {
		return d.table[a]
	}
	return d.Attributes[a]
}

// Advertise gives a new device the attributes of a profile, as [Advertised] has them.
func (d *Device) Advertise(profile map[cu.DeviceAttr]int) {
	d.Attributes, d.table = Advertised(profile), new([256]int)
	for a := range d.table {
		d.table[a] = d.Attributes[cu.DeviceAttr(a)]
	}
}

func (d *Device) String() string { return fmt.Sprintf("device %d (%q)", d.Ordinal, d.Name) }

// UUID is the same in every process that has this card at this ordinal.
func (d *Device) UUID() cu.UUID {
	sum := sha256.Sum256([]byte(d.String()))
	return cu.UUID(sum[:16])
}

// CheckComputeMode refuses a card that allows no context.
func (d *Device) CheckComputeMode() error {
	const prohibited = 2 // CU_COMPUTEMODE_PROHIBITED
	if d.Attr(cu.AttrComputeMode) == prohibited {
		return apierr.New(cu.ErrUnknown, "the compute mode of %v prohibits contexts", d)
	}
	return nil
}

// RoundUp returns the least multiple of step that is not below n.
func RoundUp(n, step int) int { return (n + step - 1) / step * step }

// Needs refuses a feature that is used and that the device lacks.
func (d *Device) Needs(used bool, feature cu.DeviceAttr) error {
	if used && d.Attr(feature) == 0 {
		return apierr.New(cu.ErrNotSupported, "%v is 0 on %v", feature, d)
	}
	return nil
}

// Max is the most devices that one simulator has.
const Max = 256

// Reaches reports whether d can be given access to the memory of peer. As in most
// machines, cards of one architecture can.
func (d *Device) Reaches(peer *Device) bool {
	same := func(a cu.DeviceAttr) bool { return d.Attr(a) == peer.Attr(a) }
	return d != peer && same(cu.AttrComputeCapabilityMajor) && same(cu.AttrComputeCapabilityMinor)
}

// CheckLink refuses a peer that is d itself.
func (d *Device) CheckLink(peer *Device) error {
	if peer == d {
		return apierr.New(cu.ErrInvalidDevice, "%v has no link to itself", d)
	}
	return nil
}
