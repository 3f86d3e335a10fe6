package wrap

import (
	"errors"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/mock/gomock"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/mocks"
)

func newLayer(hook Hook) *layer {
	return &layer{hook: hook, wrappers: map[cu.Handle]weak.Pointer[Handle]{}}
}

func pass(*Call) func() { return nil }

func wrapped[T cu.Handle](l *layer, inner T) T { return l.wrap(inner, nil).(T) }

// kinds returns an unimplemented handle of every interface that a driver leads to.
func kinds(t *testing.T) map[reflect.Type]cu.Handle {
	bases := []cu.Handle{
		cu.UnimplementedDriver{}, cu.UnimplementedDevice{}, cu.UnimplementedContext{}, cu.UnimplementedStream{},
		cu.UnimplementedEvent{}, cu.UnimplementedHostBuffer{}, cu.UnimplementedModule{}, cu.UnimplementedFunction{},
		cu.UnimplementedLinker{}, cu.UnimplementedLibrary{}, cu.UnimplementedKernel{}, cu.UnimplementedGraph{},
		cu.UnimplementedGraphExec{}, cu.UnimplementedNode{}, cu.UnimplementedArray{}, cu.UnimplementedMipmap{},
		cu.UnimplementedTexture{}, cu.UnimplementedSurface{}, cu.UnimplementedPool{}, cu.UnimplementedReservation{}, cu.UnimplementedArena{},
		cu.UnimplementedPhysicalMemory{}, cu.UnimplementedImportedMemory{},
	}
	found := map[reflect.Type]cu.Handle{}
	for todo := []reflect.Type{reflect.TypeFor[cu.Driver]()}; len(todo) > 0; todo = todo[1:] {
		typ := todo[0]
		if found[typ] != nil || !typ.Implements(reflect.TypeFor[cu.Handle]()) {
			continue
		}
		i := slices.IndexFunc(bases, func(h cu.Handle) bool { return reflect.TypeOf(h).Implements(typ) })
		require.GreaterOrEqual(t, i, 0, "add the base of %v", typ)
		found[typ] = bases[i]
		for i := range typ.NumMethod() {
			for m, j := typ.Method(i).Type, 0; j < m.NumOut(); j++ {
				todo = append(todo, m.Out(j))
			}
		}
	}
	return found
}

func TestEveryMethodThatCanFailReachesTheHookAndTheBackend(t *testing.T) {
	var reached []string
	var refusal error
	l := newLayer(func(c *Call) func() {
		assert.Len(t, c.Params(), len(c.Args), c.Method)
		c.Err = refusal
		return func() { reached = append(reached, c.Method) }
	})
	for typ, inner := range kinds(t) {
		for i := range typ.NumMethod() {
			m := typ.Method(i)
			last := m.Type.NumOut() - 1
			if last < 0 || m.Type.Out(last) != reflect.TypeFor[error]() {
				continue
			}
			call := func(with error) error {
				refusal = with
				var args []reflect.Value
				for j := range m.Type.NumIn() {
					args = append(args, reflect.Zero(m.Type.In(j)))
				}
				method := reflect.ValueOf(l.wrap(inner, nil)).MethodByName(m.Name)
				if m.Type.IsVariadic() {
					args = args[:len(args)-1]
				}
				err, _ := method.Call(args)[last].Interface().(error)
				return err
			}
			require.ErrorContains(t, call(nil), typ.Name()+"."+m.Name+": CUDA_ERROR_NOT_SUPPORTED")
			require.Equal(t, assert.AnError, call(assert.AnError))
		}
	}
	slices.Sort(reached)
	assert.Equal(t, Methods(), slices.Compact(reached))
}

func TestArgumentsLoseTheirWrappers(t *testing.T) {
	ctrl, l := gomock.NewController(t), newLayer(pass)
	s, graph := mocks.NewMockStream(ctrl), mocks.NewMockGraph(ctrl)
	var (
		f       cu.Function = mocks.NewMockFunction(ctrl)
		event   cu.Event    = mocks.NewMockEvent(ctrl)
		texture cu.Texture  = mocks.NewMockTexture(ctrl)
		array   cu.Array    = mocks.NewMockArray(ctrl)
		node    cu.Node     = mocks.NewMockNode(ctrl)
	)
	config := func(e cu.Event) cu.LaunchConfig {
		return cu.LaunchConfig{SharedBytes: 8, Attrs: []cu.LaunchAttr{cu.Cooperative(true), nil, cu.StartEvent{Event: e}}}
	}
	given, args := config(wrapped(l, event)), []any{int32(1), wrapped(l, texture), nil}
	s.EXPECT().Launch(f, config(event), int32(1), texture, nil)
	require.NoError(t, wrapped[cu.Stream](l, s).Launch(wrapped(l, f), given, args...))
	assert.Same(t, wrapped(l, event), given.Attrs[2].(cu.StartEvent).Event, "the caller's slice was changed")
	assert.Same(t, wrapped(l, texture), args[1], "the caller's slice was changed")

	s.EXPECT().MapTiles(cu.TileOp{Array: array, Part: cu.WholeArray{}})
	require.NoError(t, wrapped[cu.Stream](l, s).MapTiles(cu.TileOp{Array: wrapped(l, array), Part: cu.WholeArray{}}))

	graph.EXPECT().Add(cu.CopyNode{Dst: cu.ArrayPlace{Array: array, X: 3}}, node, nil)
	_, err := wrapped[cu.Graph](l, graph).Add(cu.CopyNode{Dst: cu.ArrayPlace{Array: wrapped(l, array), X: 3}}, wrapped(l, node), nil)
	require.NoError(t, err)

	// Another layer's wrapper is for the backend to look into.
	foreign := wrapped(newLayer(pass), event)
	s.EXPECT().Record(gomock.Cond(func(e cu.Event) bool { return e == foreign }))
	require.NoError(t, wrapped[cu.Stream](l, s).Record(foreign))

	loop := []any{nil}
	loop[0] = loop
	assert.Len(t, inward(l, loop), 1)
}

func TestResultsKeepTheirIdentity(t *testing.T) {
	ctrl, l := gomock.NewController(t), newLayer(pass)
	graph, exec, a := mocks.NewMockGraph(ctrl), mocks.NewMockGraphExec(ctrl), mocks.NewMockNode(ctrl)
	var b cu.Node = mocks.NewMockNode(ctrl)
	var event cu.Event = mocks.NewMockEvent(ctrl)
	outerA, outerB, outerEvent := wrapped[cu.Node](l, a), wrapped(l, b), wrapped(l, event)
	runtime.GC()

	kept := []cu.Edge{{From: a, To: b}}
	graph.EXPECT().Edges().Return(kept, nil)
	edges, err := wrapped[cu.Graph](l, graph).Edges()
	require.NoError(t, err)
	assert.Same(t, outerA, edges[0].From)
	assert.Same(t, outerB, edges[0].To)
	assert.Same(t, a, kept[0].From, "the backend's slice was changed")

	a.EXPECT().Params().Return(cu.WaitNode{Event: event}, nil)
	params, err := outerA.Params()
	require.NoError(t, err)
	assert.Same(t, outerEvent, params.(cu.WaitNode).Event)

	exec.EXPECT().Update(nil).Return(&cu.Error{Code: cu.ErrGraphExecUpdateFailure, Cause: &cu.UpdateError{Node: b}})
	var refusal *cu.UpdateError
	require.ErrorAs(t, wrapped[cu.GraphExec](l, exec).Update(nil), &refusal)
	assert.Same(t, outerB, refusal.Node)
	assert.Nil(t, refusal.From)
}

func TestHandleThatCannotBeCompared(t *testing.T) {
	type odd struct {
		cu.UnimplementedEvent
		_ []int
	}
	assert.ErrorIs(t, wrapped[cu.Event](newLayer(pass), odd{}).Close(), errors.ErrUnsupported)
}

func TestForgetsWrappersThatAreGone(t *testing.T) {
	type event struct {
		cu.UnimplementedEvent
		id int
	}
	l := newLayer(pass)
	for i := range 10_000 {
		l.wrap(event{id: i}, nil)
		if i%500 == 0 {
			runtime.GC()
		}
	}
	assert.Less(t, len(l.wrappers), 2000)
}
