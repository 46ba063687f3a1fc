// Headers lists the side effects that hide in the header of an if, a for or a switch,
// in all Go files below the current folder, and fails if there are any.
//
// A header may declare variables or assign to err, and a loop may step its variables.
// Any other statement belongs on a line of its own.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log"
	"os"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	found, err := search(os.DirFS("."))
	if err != nil {
		log.Fatal(err)
	}
	for _, place := range found {
		fmt.Printf("%s: a side effect in a header; give it a line of its own\n", place)
	}
	if len(found) > 0 {
		os.Exit(1)
	}
}

// search returns the place of each hidden side effect in a tree of files.
func search(tree fs.FS) ([]token.Position, error) {
	var found []token.Position
	files := token.NewFileSet()
	err := fs.WalkDir(tree, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		source, err := fs.ReadFile(tree, path)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if effect := hidden(node); effect != nil {
				found = append(found, files.Position(effect.Pos()))
			}
		}
		return nil
	})
	return found, err
}

// hidden returns the statement that does not belong in a node's header, or nil.
func hidden(node ast.Node) ast.Stmt {
	var first ast.Stmt
	switch node := node.(type) {
	case *ast.IfStmt:
		first = node.Init
	case *ast.SwitchStmt:
		first = node.Init
	case *ast.TypeSwitchStmt:
		first = node.Init
	case *ast.ForStmt:
		if !steps(node.Post) {
			return node.Post
		}
		first = node.Init
	}
	if declares(first) {
		return nil
	}
	return first
}

// declares reports whether a statement only declares variables or assigns to err.
func declares(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return false
	}
	if assignment.Tok == token.DEFINE {
		return true
	}
	for _, target := range assignment.Lhs {
		name, ok := target.(*ast.Ident)
		if !ok || (name.Name != "err" && name.Name != "_") {
			return false
		}
	}
	return true
}

// steps reports whether the last statement of a loop's header only moves the loop on.
func steps(statement ast.Stmt) bool {
	switch statement.(type) {
	case nil, *ast.IncDecStmt, *ast.AssignStmt:
		return true
	}
	return false
}
