package saved

// These are for the tests that run steps, whose package imports this one.
var (
	Decode     = decode
	Encoded    = encoded
	WantSame   = wantSame
	WantError  = wantError
	FolderWith = folderWith
)

// SetFreeSpace stands in for the disk.
func (f *Folder) SetFreeSpace(bytes int64) {
	f.freeSpace = func(string) (int64, error) { return bytes, nil }
}

// BreakFile makes every write fail.
func (f *Folder) BreakFile() { f.data.file.Close() }

// AwaitRewrite returns once the rewrite that runs, if any, is over.
func (f *Folder) AwaitRewrite() {
	if f.rewrite != nil {
		<-f.rewrite.over
	}
}
