package doctest

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A type that is defined as an internal one gets its exported fields, and the methods
// of what it embeds. The manual would not show those, and yet they would be kept for ever.
func TestPublicTypesShowNothingInternal(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./...")
	list.Dir = root
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	checked := 0
	for path := range exports {
		if !strings.Contains(path, "/parley/") || strings.Contains(path, "/internal/") {
			continue
		}
		pkg, err := packages.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if typ, ok := pkg.Scope().Lookup(name).(*types.TypeName); ok && typ.Exported() {
				checked++
				for _, m := range members(typ.Type()) {
					if m.Exported() && strings.Contains(m.Pkg().Path(), "/internal/") {
						t.Errorf("%s.%s has %s, from %s", pkg.Name(), name, m.Name(), m.Pkg().Path())
					}
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no type was checked")
	}
}

// members returns a type's methods and fields, promoted ones included.
func members(typ types.Type) (all []types.Object) {
	for m := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		all = append(all, m.Obj())
	}
	return append(all, fields(typ)...)
}

func fields(typ types.Type) (all []types.Object) {
	if p, ok := typ.(*types.Pointer); ok {
		typ = p.Elem()
	}
	if s, ok := typ.Underlying().(*types.Struct); ok {
		for f := range s.Fields() {
			all = append(all, f)
			if f.Embedded() {
				all = append(all, fields(f.Type())...)
			}
		}
	}
	return all
}
