// Package interp runs PTX.
//
// [Start] begins a [Run] of a kernel, which advances only inside [Run.Step]. One dispatch executes
// an instruction for every thread of a block that has reached it. The interpreter raises faults, and
// leaves all other judgement to those that it tells what it did: a [watch.Watcher] for device memory, and
// the sinks of package effect for what happens inside a block.
// docs/kernels-engine.md describes the design and its limits.
package interp
