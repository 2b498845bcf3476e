package follow

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// rotatedFrom reports whether path is a name that rotation gives to original:
// app.log.1, app.log.2024-01-02 or app-2024-01-02T03-04-05.log for app.log.
func rotatedFrom(path, original string) bool {
	extension := filepath.Ext(original)
	mark, ok := strings.CutPrefix(path, original)
	if !ok {
		mark, ok = strings.CutPrefix(strings.TrimSuffix(path, extension), strings.TrimSuffix(original, extension))
		// app-2.log is more likely another process's log than a rotation of app.log.
		ok = ok && (strings.HasPrefix(mark, ".") || len(mark) > len("-060102"))
	}
	return ok && len(mark) > 1 && strings.Trim(mark, "0123456789.-_T") == ""
}

func compressed(path string) bool {
	return slices.Contains([]string{".gz", ".zst", ".xz", ".bz2", ".zip", ".lz4"}, filepath.Ext(path))
}

// A match is a path, with what it led to.
type match struct {
	path string
	glob int
	info os.FileInfo
}

// rotationsOf lists the rotated files that are no older than what was read of f.
// If a log is rotated twice between two looks, no glob ever sees the middle one.
func rotationsOf(f *file) []match {
	directory := filepath.Dir(f.path)
	entries, _ := os.ReadDir(directory) // it may have gone with the file
	var matches []match
	for _, entry := range entries {
		if path := filepath.Join(directory, entry.Name()); rotatedFrom(path, f.path) {
			if info, err := os.Stat(path); err == nil && !info.ModTime().Before(f.info.ModTime()) {
				matches = append(matches, match{path, f.glob, info})
			}
		}
	}
	return matches
}

// alreadyRead returns how much of a new file was read under another name, if it
// is the copy that copytruncate makes.
func (f *Follower) alreadyRead(fresh *file) int64 {
	for _, original := range f.files {
		if !rotatedFrom(fresh.path, original.path) {
			continue
		}
		for _, read := range []content{original.truncated, original.content} {
			if len(read.head) > 0 && fresh.startsLike(read) {
				return read.offset
			}
		}
	}
	return 0
}
