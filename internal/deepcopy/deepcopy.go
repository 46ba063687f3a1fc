// Package deepcopy gives the receiver of a message data of its own, as a wire would.
//
// Slices and maps are copied, wherever they lie, and so is what a pointer leads to if
// that is plain data. Anything else has an identity that the program may rely on, and
// stays shared: a channel, a function, an error, the key of a map, and a pointer to an
// object, which is a value with one of these, a lock or an interface with methods in it.
package deepcopy

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
)

// A Cache remembers how to copy the type that it saw last, since looking that up costs
// as much as a small copy. The zero Cache is empty, and goroutines may share one.
type Cache struct{ last atomic.Pointer[plan] }

// Of returns a copy of v. What v reaches in two ways, the copy does too.
func Of[T any](c *Cache, v T) T {
	t, p := reflect.TypeFor[T](), c.last.Load()
	if p == nil || p.typ != t {
		p = planFor(t)
		c.last.Store(p)
	}
	if p.shallow {
		return v
	}
	return follow(p, v)
}

// follow is apart from Of, so that a value with nothing to copy does not escape.
func follow[T any](p *plan, v T) T {
	box, ok := p.boxes.Get().(*T)
	if !ok {
		box = new(T)
	}
	*box = v
	var c copier
	c.detach(p, reflect.ValueOf(box).Elem())
	v, *box = *box, *new(T)
	p.boxes.Put(box)
	return v
}

// A plan says what there is to copy in the values of one type.
type plan struct {
	typ     reflect.Type
	shallow bool         // an assignment copies all
	fields  []fieldPlan  // of a struct: those that are not shallow
	element func() *plan // of a type that has one. It is made late, since it may be this plan.
	boxes   sync.Pool    // of pointers to the type, since reflection needs a value's address
}

type fieldPlan struct {
	index int
	plan  *plan
}

var plans sync.Map // by reflect.Type

func planFor(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	p := &plan{typ: t, shallow: true, element: sync.OnceValue(func() *plan { return planFor(t.Elem()) })}
	switch k := t.Kind(); {
	case hasIdentity(t):
	case k == reflect.Slice || k == reflect.Map || k == reflect.Interface:
		p.shallow = false
	case k == reflect.Pointer:
		p.shallow = !isData(t.Elem(), map[reflect.Type]bool{})
	case k == reflect.Array:
		p.shallow = p.element().shallow
	case k == reflect.Struct:
		for i := range t.NumField() {
			if field := planFor(t.Field(i).Type); !field.shallow {
				p.shallow, p.fields = false, append(p.fields, fieldPlan{i, field})
			}
		}
	}
	plans.Store(t, p)
	return p
}

// The packages whose structs mean something else, or nothing, once their insides are copied.
var (
	valuePackages  = []string{"time", "unique", "weak"} // fit to be part of plain data
	objectPackages = []string{"sync", "sync/atomic", "os", "reflect"}
)

func from(packages []string, t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.Contains(packages, t.PkgPath())
}

func hasIdentity(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		return t.Implements(reflect.TypeFor[error]()) || from(valuePackages, t.Elem())
	}
	return from(valuePackages, t) || from(objectPackages, t)
}

// isData reports whether t, with all that it leads to, is no object.
func isData(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || from(valuePackages, t) {
		return true
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return false
	case reflect.Interface:
		return t.NumMethod() == 0
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return isData(t.Elem(), seen)
	case reflect.Struct:
		for i := range t.NumField() {
			if !isData(t.Field(i).Type, seen) {
				return false
			}
		}
	}
	return !from(objectPackages, t)
}

// A copier remembers its copies, so that a value which leads back to itself has an end.
type copier struct{ copies map[original]reflect.Value }

type original struct {
	typ     reflect.Type
	address uintptr
	length  int
}

// detach replaces what v leads to with copies. v is addressable, and p is its plan.
func (c *copier) detach(p *plan, v reflect.Value) {
	if p.shallow {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, f := range p.fields {
			c.detach(f.plan, writable(v.Field(f.index)))
		}
	case reflect.Array:
		c.detachElements(p.element(), v)
	case reflect.Interface:
		if !v.IsNil() && !planFor(v.Elem().Type()).shallow {
			v.Set(c.copyOf(v.Elem()))
		}
	default:
		if !v.IsNil() {
			c.detachReference(p.element(), v)
		}
	}
}

// writable gives access to a field that is not exported.
func writable(field reflect.Value) reflect.Value {
	if field.CanSet() {
		return field
	}
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

func (c *copier) copyOf(v reflect.Value) reflect.Value {
	own := reflect.New(v.Type()).Elem()
	own.Set(v)
	c.detach(planFor(v.Type()), own)
	return own
}

func (c *copier) detachElements(p *plan, v reflect.Value) {
	for i := 0; !p.shallow && i < v.Len(); i++ {
		c.detach(p, v.Index(i))
	}
}

// detachReference is detach for a slice, a map or a pointer that is not nil, and whose
// elements have the given plan.
func (c *copier) detachReference(element *plan, v reflect.Value) {
	if v.Kind() == reflect.Slice && element.shallow { // the commonest case, and in no cycle
		v.SetCap(v.Len())
		v.Grow(min(v.Len(), 1)) // which moves the elements to a new array
		return
	}
	t := v.Type()
	key := original{typ: t, address: v.Pointer()}
	if t.Kind() == reflect.Slice {
		key.length = v.Len()
	}
	if known, ok := c.copies[key]; ok {
		v.Set(known)
		return
	}
	var own reflect.Value
	switch t.Kind() {
	case reflect.Slice:
		own = reflect.MakeSlice(t, v.Len(), v.Len())
		reflect.Copy(own, v)
		c.remember(key, own)
		c.detachElements(element, own)
	case reflect.Map:
		own = reflect.MakeMapWithSize(t, v.Len())
		c.remember(key, own)
		for k, element := range v.Seq2() {
			own.SetMapIndex(k, c.copyOf(element))
		}
	default:
		own = reflect.New(t.Elem())
		own.Elem().Set(v.Elem())
		c.remember(key, own)
		c.detach(element, own.Elem())
	}
	v.Set(own)
}

func (c *copier) remember(key original, own reflect.Value) {
	if c.copies == nil {
		c.copies = map[original]reflect.Value{}
	}
	c.copies[key] = own
}
