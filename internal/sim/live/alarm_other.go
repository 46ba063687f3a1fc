//go:build !linux

package live

func newPreciseAlarm() alarm { return nil }
