package imaging

import (
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/texture"
)

// Warp is the operands of an instruction for a warp's threads.
type Warp struct {
	Visit
	Sources [MaxSources + 1]*texture.Lanes // the handle, and then those of Visit.In
	Results [MaxResults]texture.Lanes
	// Zeros has a bit for each source that is known to be 0 in all lanes. It need not be in Sources.
	Zeros uint32
	warp  texture.Warp
}

// Mixed is the bit of the handle in Zeros. It says that other lanes may have other objects, whose results must be kept.
const Mixed = 1

var zeros texture.Lanes

// Serve runs an instruction for some lanes that have the handle of the Visit's object. It returns those whose texels were not all resident,
// or else the lane that has failed.
func (o *Op) Serve(w *Warp, lanes uint32, sources, results int) (missed uint32, err error) {
	for i := range sources {
		if w.Zeros>>i&1 != 0 {
			w.Sources[i] = &zeros
		}
	}
	if !o.serveWhole(w, lanes) {
		for m := lanes; m != 0; m &= m - 1 {
			i := bits.TrailingZeros32(m)
			for n, in := range w.Sources[1:sources] {
				w.In[n] = in[i]
			}
			resident, err := o.Apply(&w.Visit)
			if err != nil {
				return m & -m, err
			} else if !resident {
				missed |= m & -m
			}
			for n := range results {
				w.Results[n][i] = w.Out[n]
			}
		}
	}
	for m := lanes; o.Tells && m != 0; m &= m - 1 {
		i := bits.TrailingZeros32(m)
		w.Results[results-1][i] = uint64(^missed >> i & 1)
	}
	return missed, nil
}

// serveWhole takes the usual kinds of tex for all lanes at once, and reports whether this is one.
func (o *Op) serveWhole(w *Warp, lanes uint32) bool {
	const offsets = 7 << (firstOffset + 1)
	if o.whole == nil || w.Zeros&(offsets|Mixed) != offsets || !w.Texture.Plain() {
		return false
	}
	w.warp.Active, w.warp.Layer, w.warp.At, w.warp.Out = lanes, w.Sources[1], [3]*texture.Lanes(w.Sources[firstCoordinate+1:]), (*[4]texture.Lanes)(w.Results[:])
	o.whole(w.Texture, &w.warp)
	return true
}
