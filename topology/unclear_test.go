package topology_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

// Each of these could mean two graphs. The error must offer a format for each.
var unclearEdgeLists = []struct {
	name, text string
	line       int
	graphs     []string
}{
	{"unknown titles", "Author,Paper\nann,x\nbob,x", 1, []string{"ann>x|bob>x", "Author>Paper|ann>x|bob>x"}},
	{"German titles", "von;nach\nUlm;Bonn", 1, []string{"Ulm>Bonn", "von>nach|Ulm>Bonn"}},
	{"R's titles", "\"V1\",\"V2\"\n\"a\",\"b\"", 1, []string{"a>b", "V1>V2|a>b"}},
	{"titles above numbers", "u,v\n1,2\n2,3", 1, []string{"1>2|2>3", "u>v|1>2|2>3"}},
	{"joined files with unknown titles", "u v\na b\nu v", 1, []string{"a>b|u>v", "u>v|u>v|a>b"}},
	{"three unknown titles", "Author,Paper,Pages\nann,x,3", 1, []string{"ann>x=3", "Author>Paper|ann>x"}},
	{"a title of two words", "My graph\na b\n# note\nb c", 1, []string{"a>b|b>c", "My>graph|a>b|b>c"}},
	{"titles that are nodes", "source,target\nsource,a\na,target", 1, []string{"source>a|a>target", "source>target|source>a|a>target"}},
	{"counts of a path", "4 3\n1 2\n2 3\n3 4", 1, []string{"1>2|2>3|3>4", "4>3|3>4|1>2|2>3"}},
	{"counts above weights", "3,2\n0,1,9\n1,2,9", 1, []string{"0>1=9|1>2=9", "3>2|0>1=9|1>2=9"}},
	{"counts of a matrix", "% no banner\n3 3 2\n2 1\n3 2", 2, []string{"2>1|3>2", "3>3=2|3>2|2>1"}},
	{"counts, edges first", "3 4\n0 1\n1 2\n2 3", 1, []string{"0>1|1>2|2>3", "3>4|0>1|1>2|2>3"}},
	{"counts of both directions", "3 6\n1 2\n2 3\n3 1", 1, []string{"1>2|2>3|3>1", "3>6|3>1|1>2|2>3"}},
	{"numbers under an unknown title", "Source,Target,Zip\na,b,10115", 2, []string{"a>b=10115", "a>b"}},
	{"numbers further on", "from,to,label,km\na,b,x,\nb,c,y,2", 3, []string{"a>b|b>c=2", "a>b|b>c"}},
	{"short times", "source,target,time\na,b,20", 2, []string{"a>b=20", "a>b"}},
	{"SNAP's times", "582 364 1082040961\n168 472 1082155839", 1, []string{"582>364=1.082040961e+09|168>472=1.082155839e+09", "582>364|168>472"}},
	{"years", "a,b,2019\nb,c,1998", 1, []string{"a>b=2019|b>c=1998", "a>b|b>c"}},
	{"dates", "a,b,20190102", 1, []string{"a>b=2.0190102e+07", "a>b"}},
	{"two columns of numbers", "1 2 3 4", 1, []string{"1>2=3", "1>2=4", "1>2"}},
	{"a date and an hour", "1 2 2019-01-02 10:00:00", 1, []string{"1>2"}},
	{"R's three titles", "V1,V2,V3\na,b,4", 1, []string{"a>b=4", "V1>V2|a>b"}},
	{"R's row numbers and titles", "\"\",\"V1\",\"V2\"\n\"1\",\"a\",\"b\"", 1, []string{"a>b"}},
	{"the row numbers of pandas", ",u,v,w\n0,a,b,7", 1, []string{"a>b=7"}},
	{"unknown titles and a year", "Author,Paper,Year\nann,x,2019", 1, []string{"ann>x", "Author>Paper|ann>x"}},
	{"a first weight that is missing", "Author,Paper,Pages\nann,x,\nbob,y,3", 1, []string{"ann>x|bob>y=3", "Author>Paper|ann>x|bob>y"}},
	{"counts on two lines", "3\n2\n0 1\n1 2", 1, []string{"0>1|1>2"}},
	{"bars", "from|to|weight\na|b|2", 1, []string{"a>b=2"}},
	{"an arrow", "a -> b", 1, []string{"a>b"}},
	{"a hashtag and a comment", "ann bob\n#go ann\n# note", 2, []string{"ann>bob"}},
	{"a fourth column that is no time", "1 2 3 1082040961\n2 3 4 5", 2, []string{"1>2=1.082040961e+09|2>3=5", "1>2=3|2>3=4"}},
	{"R's missing value", "from,to\n1,2\n2,NA", 3, []string{"1>2|2>NA"}},
	{"a hashtag", "ann,bob\n#go,ann", 2, []string{"ann>bob", "ann>bob|#go>ann"}},
	{"a hashtag first", "#go ann\nbob ann\nann bob", 1, []string{"bob>ann|ann>bob", "#go>ann|ann>bob|bob>ann"}},
	{"a percent sign below a header", "Source,Target,Weight\na,b,2\n%x,a,5", 3, []string{"a>b=2", "a>b=2|%x>a=5"}},
	{"Gephi in French", "Source,Target,Type\na,b,Non orienté", 2, []string{"a>b", "a>b|b>a"}},
	{"types under an unknown title", "Source,Target,Typ\na,b,Undirected", 2, []string{"a>b|b>a", "a>b"}},
	{"R's row names", "\"from\"\t\"to\"\n\"1\"\t10\t20", 2, []string{"10>20", "1>10=20"}},
	{"R's row names and weights", "\"from\" \"to\" \"weight\"\n\"1\" 5 6 7", 2, []string{"5>6=7", "1>5=6"}},
	{"blanks and a tab", "1 2\t5", 1, []string{"1 2>5", "1>2=5"}},
}

func TestUnclearFileOffersEachReading(t *testing.T) {
	for _, c := range unclearEdgeLists {
		t.Run(c.name, func(t *testing.T) {
			_, err := topology.ReadEdgeList(strings.NewReader(c.text), true)
			if err == nil {
				t.Fatal("it was read")
			}
			testenv.WantError(t, err, fmt.Sprintf("line %d: ", c.line))
			var graphs []string
			for _, literal := range formatLiteral.FindAllString(err.Error(), -1) {
				graphs = append(graphs, summary(testenv.Must(paste(literal).Read(strings.NewReader(c.text)))))
			}
			testenv.Same(t, err.Error(), graphs, c.graphs)
		})
	}
}

func TestWhatIsNoEdgeIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"Source,Target\na,b\nb,#N/A":         `line 3: "#N/A" stands where a name should`,
		"Source,Target\n\"#REF!\",\"b\"":     `line 2: "#REF!" stands where a name should`,
		"c a path\np edge 3 2\ne 1 2\ne 2 3": "a DIMACS file",
	} {
		_, err := topology.ReadEdgeList(strings.NewReader(text), true)
		testenv.WantError(t, err, want)
	}
}

var formatLiteral = regexp.MustCompile(`topology\.EdgeListFormat\{.*?\}`)

// paste evaluates a literal, as the compiler would.
func paste(literal string) (f topology.EdgeListFormat) {
	for _, element := range testenv.Must(parser.ParseExpr(literal)).(*ast.CompositeLit).Elts {
		pair := element.(*ast.KeyValueExpr)
		field := reflect.ValueOf(&f).Elem().FieldByName(pair.Key.(*ast.Ident).Name)
		switch value, _ := pair.Value.(*ast.BasicLit); {
		case value == nil:
			field.SetBool(pair.Value.(*ast.Ident).Name == "true")
		case value.Kind == token.INT:
			field.SetInt(int64(testenv.Must(strconv.Atoi(value.Value))))
		case value.Kind == token.CHAR:
			field.SetInt(int64([]rune(testenv.Must(strconv.Unquote(value.Value)))[0]))
		default:
			field.SetString(testenv.Must(strconv.Unquote(value.Value)))
		}
	}
	return f
}
