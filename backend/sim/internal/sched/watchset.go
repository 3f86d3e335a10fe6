package sched

import "github.com/tidwall/btree"

// watchSet is sorted by lessWatch. As in package ordered, no importer can reach its tree's type, and so none compiles that.
type watchSet struct {
	len  int
	tree any
}

//go:noinline
func (s *watchSet) add(w watch) {
	if s.tree == nil {
		s.tree = btree.NewBTreeGOptions(lessWatch, btree.Options{NoLocks: true})
	}
	s.tree.(*btree.BTreeG[watch]).Set(w)
	s.len++
}

// remove takes a watch that was added.
//
//go:noinline
func (s *watchSet) remove(w watch) {
	s.tree.(*btree.BTreeG[watch]).Delete(w)
	s.len--
}

//go:noinline
func (s *watchSet) ascend(pivot watch, each func(watch) bool) {
	s.tree.(*btree.BTreeG[watch]).Ascend(pivot, each)
}
