//go:build !(linux || darwin || freebsd || windows)

package saved

func freeSpace(string) (int64, error) { return 0, errUnknownSpace }
