package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// checkOutput refuses a path that cannot be written, so that no work is done in vain. It leaves the
// file as it is. An empty path is no output.
func checkOutput(flag, path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err = touch(path, os.O_CREATE|os.O_EXCL); err == nil {
			err = os.Remove(path)
		}
	case err == nil && (info.IsDir() || info.Mode().IsRegular()): // opening a pipe would end its reader
		err = touch(path, 0)
	}
	if err != nil {
		return fmt.Errorf("--%s cannot be written: %w", flag, err)
	}
	return nil
}

func touch(path string, flags int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}

// checkReport is checkOutput for a file that is not a script.
func checkReport(flag, path string) error {
	if filepath.Ext(path) == scriptSuffix { // as in --junit *.ksim
		return fmt.Errorf("--%s would overwrite the script %s; give it the name of the file to write", flag, path)
	}
	return checkOutput(flag, path)
}
