package netsim_test

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
)

// go doc shows no fields for an alias, so its comment has to list them.
func TestAliasesDocumentTheirFields(t *testing.T) {
	comments := map[string]string{}
	for _, name := range testenv.Must(filepath.Glob("*.go")) {
		file := testenv.Must(parser.ParseFile(gotoken.NewFileSet(), name, nil, parser.ParseComments))
		for _, decl := range file.Decls {
			if d, ok := decl.(*ast.GenDecl); ok && d.Tok == gotoken.TYPE {
				comments[d.Specs[0].(*ast.TypeSpec).Name.Name] = d.Doc.Text()
			}
		}
	}
	for name, value := range map[string]any{
		"Event": netsim.Event{}, "Faults": netsim.Faults{}, "Message": netsim.Message[int]{},
		"Stats": netsim.Stats{}, "Waiter": netsim.Waiter{},
	} {
		for field := range reflect.TypeOf(value).Fields() {
			if !regexp.MustCompile(`(?m)^\t(\w+, )*` + field.Name + `\b`).MatchString(comments[name]) {
				t.Errorf("the comment of %s does not list the field %s", name, field.Name)
			}
		}
	}
}
