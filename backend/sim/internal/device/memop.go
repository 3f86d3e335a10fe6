package device

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

// CheckMemOp checks all but the address.
func (d *Device) CheckMemOp(op cu.MemOp) error {
	var flush, nor bool
	switch op.Type() {
	case cu.OpWait32, cu.OpWait64:
		cond := cu.WaitCond(op.Flags())
		if !cond.Valid() {
			return apierr.Invalid("unknown flags %#x", op.Flags())
		}
		flush, nor = cond&cu.Flush != 0, cond&^cu.Flush == cu.NOR
	case cu.OpWrite32, cu.OpWrite64:
		if cu.WriteFlags(op.Flags()) > cu.WriteNoMemoryBarrier {
			return apierr.Invalid("unknown flags %#x", op.Flags())
		}
	case cu.OpBarrier:
		if cu.BarrierScope(op.Flags()) > cu.BarrierGPU {
			return apierr.Invalid("unknown scope %d", op.Flags())
		}
	case cu.OpFlushRemoteWrites:
		flush = true
	default:
		return apierr.Invalid("the operation was not made by a constructor")
	}
	wide := op.Type().WordSize() == 8
	if !flush && !nor && !wide {
		return nil
	}
	if err := d.Needs(flush, cu.AttrCanFlushRemoteWrites); err != nil {
		return err
	}
	if err := d.Needs(nor, cu.AttrCanUseStreamWaitValueNOR); err != nil {
		return err
	}
	return d.Needs(wide, cu.AttrCanUse64BitStreamMemOps)
}
