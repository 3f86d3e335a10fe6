package driver

import (
	"cmp"
	"maps"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// onLink is get for a question about the link to a device.
func onLink[T any](d *gpuDevice, op string, arg cu.Device, body func(peer *device.Device) (T, error)) (T, error) {
	peer, err := d.drv.deviceOf(arg)
	return get(d.drv, op, func() (none T, _ error) {
		if err != nil {
			return none, err
		}
		return body(peer.Device)
	})
}

func (d *gpuDevice) CanAccessPeer(arg cu.Device) (bool, error) {
	return onLink(d, "cuDeviceCanAccessPeer", arg, func(peer *device.Device) (bool, error) { return d.Reaches(peer), nil })
}

func (d *gpuDevice) PeerAttribute(arg cu.Device, attr cu.PeerAttr) (int, error) {
	return onLink(d, "cuDeviceGetP2PAttribute", arg, func(peer *device.Device) (int, error) { return d.LinkAttribute(peer, attr) })
}

func (d *gpuDevice) PeerAtomics(arg cu.Device, op cu.AtomicOp) (cu.AtomicForms, error) {
	return onLink(d, "cuDeviceGetP2PAtomicCapabilities", arg, func(peer *device.Device) (cu.AtomicForms, error) {
		return 0, cmp.Or(d.CheckLink(peer), device.CheckAtomicOp(op))
	})
}

func (d *gpuDevice) HostAtomics(op cu.AtomicOp) (cu.AtomicForms, error) {
	return get(d.drv, "cuDeviceGetHostAtomicCapabilities", func() (cu.AtomicForms, error) { return d.AtomicsOnHost(op) })
}

func (c *gpuContext) EnablePeerAccess(arg cu.Context) error {
	return with(&c.handle, "cuCtxEnablePeerAccess", arg, "context", func(peer *gpuContext) error {
		core := c.core
		switch _, enabled := core.Peers[peer.core.rights()]; {
		case peer.core == core:
			return apierr.New(cu.ErrPeerAccessUnsupported, "%v is no peer of itself", c)
		case !core.dev.Reaches(peer.core.dev.Device):
			return apierr.New(cu.ErrPeerAccessUnsupported, "%v cannot be a peer of %v: peers are different devices of one compute capability", peer.core.dev, core.dev)
		case enabled:
			return apierr.New(cu.ErrPeerAccessAlreadyEnabled, "%v has access to %v already", c, peer)
		case core.Peers == nil:
			core.Peers = map[*vm.Context]struct{}{}
		}
		maps.DeleteFunc(core.Peers, func(old *vm.Context, _ struct{}) bool { return old.Ended })
		core.Peers[peer.core.rights()] = struct{}{}
		return nil
	})
}

func (c *gpuContext) DisablePeerAccess(arg cu.Context) error {
	const op = "cuCtxDisablePeerAccess"
	return with(&c.handle, op, arg, "context", func(peer *gpuContext) error {
		if _, enabled := c.core.Peers[peer.core.rights()]; !enabled {
			return apierr.New(cu.ErrPeerAccessNotEnabled, "%v has no access to %v", c, peer)
		}
		// Work that was submitted with access keeps it.
		err := c.idled(op)
		if err == nil {
			delete(c.core.Peers, peer.core.rights())
		}
		return err
	})
}

func (s *stream) CopyPeer(dst cu.DevicePtr, dstContext cu.Context, src cu.DevicePtr, srcContext cu.Context, bytes int) error {
	return s.copyPeer(s.newOp("cuMemcpyPeerAsync"), flat(dst), dstContext, flat(src), srcContext, command.Line(bytes))
}

func (s *stream) CopyPeer3D(dst cu.Volume, dstContext cu.Context, src cu.Volume, srcContext cu.Context, size cu.Extent) error {
	return s.copyPeer(s.newOp("cuMemcpy3DPeerAsync"), side{Volume: dst}, dstContext, side{Volume: src}, srcContext, size)
}

func (s *stream) copyPeer(op *exec.Op, dst side, dstContext cu.Context, src side, srcContext cu.Context, size cu.Extent) error {
	check := func(v side, arg cu.Context, name string) error {
		return with(&s.handle, op.Name, arg, "context", func(*gpuContext) error {
			if p, ok := s.drv.mem.Find(v.Ptr); ok && p.Info().Type != cu.MemoryDevice && min(size.Width, size.Height, size.Depth) > 0 {
				return apierr.Invalid("%s: %v is not device memory", name, p)
			}
			// Cards are reported to capture a plain copy between devices, and not this.
			return s.uncaptured(op.Name)
		})
	}
	if err := cmp.Or(check(dst, dstContext, "destination"), check(src, srcContext, "source")); err != nil {
		return err
	}
	dst.peer, src.peer = true, true
	return s.copyAsync(op, dst, src, size)
}
