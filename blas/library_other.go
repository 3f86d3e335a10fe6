//go:build !cgo || !linux

package blas

import "errors"

// library is never needed here, since the nvidia backend does not open.
type library struct{}

func load(string) (*library, error) { return nil, errors.ErrUnsupported }

func (*library) call(string, []uint64, map[int][]byte) (out uint64, status int32, err error) {
	return 0, 0, errors.ErrUnsupported
}
