package natsnet

import "testing"

func TestWhichVersionsAreRefused(t *testing.T) {
	for version, refused := range map[string]bool{
		"1.4.1": true, "2.2.0": true, "2.9.25": true,
		"2.10.0": false, "2.11.0-RC.1": false, "2.100.0": false, "3.0.0": false, "": false, "custom": false,
	} {
		if err := checkVersion(version); (err != nil) != refused {
			t.Errorf("%q: got the error %v, want one: %t", version, err, refused)
		}
	}
}
