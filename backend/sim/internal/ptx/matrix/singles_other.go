//go:build !amd64

package matrix

type singleWorkspace struct{}

func (*Warpgroup) prepareSingles(*groupWorkspace, *Factor, []byte) bool { return false }

func (*Warpgroup) addSingles(*groupWorkspace, *Operands, int, []byte, []*Words) bool { return false }
