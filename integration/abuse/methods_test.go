//go:build linux && cgo

package abuse

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/source"
)

var (
	handleType  = reflect.TypeFor[cu.Handle]()
	errorType   = reflect.TypeFor[error]()
	contextType = reflect.TypeFor[context.Context]()
	ptrType     = reflect.TypeFor[cu.DevicePtr]()
)

// method is a method of one of cu's interfaces.
type method struct {
	// name is like "Stream.Copy".
	name   string
	on     reflect.Type
	params []string
	reflect.Method
}

func (m *method) fails() bool {
	return m.Type.NumOut() > 0 && m.Type.Out(m.Type.NumOut()-1) == errorType
}

func (m *method) waits() bool { return m.Type.NumIn() > 0 && m.Type.In(0) == contextType }

func isHandle(t reflect.Type) bool { return t.Kind() == reflect.Interface && t.Implements(handleType) }

// kinds returns every interface that a driver leads to.
var kinds = sync.OnceValue(func() []reflect.Type {
	found := []reflect.Type{reflect.TypeFor[cu.Driver]()}
	for i := 0; i < len(found); i++ {
		for j := range found[i].NumMethod() {
			for m, k := found[i].Method(j).Type, 0; k < m.NumOut(); k++ {
				if isHandle(m.Out(k)) && !slices.Contains(found, m.Out(k)) {
					found = append(found, m.Out(k))
				}
			}
		}
	}
	return found
})

// methods returns all their methods. Only the source has the names of parameters.
var methods = sync.OnceValue(func() (all []*method) {
	for _, iface := range must(source.Read("../../cu")).Sealed {
		on := kinds()[slices.IndexFunc(kinds(), func(t reflect.Type) bool { return t.Name() == iface.Name })]
		for _, m := range iface.Methods {
			found, _ := on.MethodByName(m.Name)
			all = append(all, &method{iface.Name + "." + m.Name, on, m.ParamNames, found})
		}
	}
	return all
})

func kindOf(h any) reflect.Type {
	return kinds()[slices.IndexFunc(kinds(), reflect.TypeOf(h).Implements)]
}

func methodOf(h any, name string) *method {
	on := kindOf(h)
	return methods()[slices.IndexFunc(methods(), func(m *method) bool { return m.on == on && m.Name == name })]
}

// members lists the members of each of cu's sum types.
var members = []any{
	cu.AccessPolicyWindow{}, cu.SyncPolicy(0), cu.Priority(0), cu.MemSyncDomainMap{}, cu.MemSyncDomain(0), cu.NVLinkScheduling(false),
	cu.Cooperative(false), cu.Cluster{}, cu.ClusterScheduling(0), cu.SharedCarveout(0), cu.ProgrammaticOverlap(false),
	cu.ProgrammaticEvent{}, cu.StartEvent{},
	cu.KernelNode{}, cu.CopyNode{}, cu.FillNode{}, cu.HostNode{}, cu.ChildNode{}, cu.EmptyNode{}, cu.WaitNode{}, cu.RecordNode{},
	cu.AllocNode{}, cu.FreeNode{}, cu.MemOpsNode{}, cu.ConditionalNode{},
	cu.TiledBox{}, cu.Im2colBox{}, cu.Im2colWideBox{},
	cu.ArrayResource{}, cu.MipmapResource{}, cu.LinearResource{}, cu.PitchedResource{},
	cu.Volume{}, cu.ArrayPlace{}, cu.Region{}, cu.MipTail{}, cu.WholeArray{},
}

// impostors are handles of no backend.
var impostors = []cu.Handle{
	cu.UnimplementedDevice{}, cu.UnimplementedContext{}, cu.UnimplementedStream{}, cu.UnimplementedEvent{},
	cu.UnimplementedFunction{}, cu.UnimplementedGraph{}, cu.UnimplementedGraphExec{}, cu.UnimplementedNode{},
	cu.UnimplementedArray{}, cu.UnimplementedMipmap{}, cu.UnimplementedPool{}, cu.UnimplementedPhysicalMemory{},
}
