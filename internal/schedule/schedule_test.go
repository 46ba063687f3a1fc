package schedule_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parley/parley/internal/schedule"
)

const everything = "v1:00ab12:s7,l,d2.5,c1.0:m0-1,m0-1.2,g1,t3.1,x2,r0"

func ExampleParse() {
	fmt.Println(schedule.Parse(everything))
	_, err := schedule.Parse("v1:00ab12::m0-1,q3")
	fmt.Println(err)
	// Output:
	// v1:00ab12:s7,l,d2.5,c1.0:m0-1,m0-1.2,g1,t3.1,x2,r0 <nil>
	// malformed schedule "v1:00ab12::m0-1,q3": step 2, "q3", is not understood
}

var malformed = map[string]string{
	"":                         "four fields",
	"v1":                       "four fields",
	"v1:000000:::":             "four fields",
	"v01:000000::":             "four fields",
	"v7:anything":              "version 7",
	"v1:12345::":               "hexadecimal",
	"v1:12345g::":              "hexadecimal",
	"v1:000000:s:":             "setting 1",
	"v1:000000:l,d1:":          "setting 2",
	"v1:000000:d1.1:":          `lacks the setting "l"`,
	"v1:000000::g1,,g1":        "step 2",
	"v1:000000::m1":            "step 1",
	"v1:000000::g-1":           "step 1",
	"v1:000000::g1.":           "step 1",
	"v1:000000::g1, 1":         "step 2",
	"v1:000000::g999999999999": "step 1",
}

func TestMalformed(t *testing.T) {
	for text, want := range malformed {
		if _, err := schedule.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): got %v, want %q in it", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everything)
	for text := range malformed {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := schedule.Parse(text)
		if err != nil {
			if len(err.Error()) > 1000 || strings.Contains(err.Error(), "\n") {
				t.Errorf("the error is not one short line: %q", err)
			}
			return
		}
		s.Play()
		if again, err := schedule.Parse(s.String()); err != nil || again.String() != s.String() {
			t.Errorf("%q is written as %q, which reads as %q, %v", text, s, again, err)
		}
	})
}
