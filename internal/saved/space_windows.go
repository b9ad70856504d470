package saved

import "golang.org/x/sys/windows"

func freeSpace(dir string) (int64, error) {
	var free uint64
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil || windows.GetDiskFreeSpaceEx(path, &free, nil, nil) != nil {
		return 0, errUnknownSpace
	}
	return int64(free), nil
}
