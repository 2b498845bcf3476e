package follow

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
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
	// rotated is true if it was found beside a followed file, and not by the glob.
	rotated bool
}

// rotations lists the files into which those that were lately rotated may have gone.
// No glob need match them, and of two quick rotations none ever sees the middle file.
func (f *Follower) rotations(now time.Time) []match {
	var matches []match
	listings, seen := map[string][]os.DirEntry{}, map[string]bool{}
	for _, file := range f.files {
		if now.Sub(file.rotated) >= grace {
			continue
		}
		directory := filepath.Dir(file.path)
		if listings[directory] == nil {
			listings[directory], _ = os.ReadDir(directory) // it may have gone with the file
		}
		for _, entry := range listings[directory] {
			if !rotatedFrom(entry.Name(), filepath.Base(file.path)) {
				continue
			}
			path := filepath.Join(directory, entry.Name())
			// An older file is from an earlier rotation, and may have been read and closed.
			if info, err := os.Stat(path); err == nil && !seen[path] && !info.ModTime().Before(file.lastWrite) && now.Sub(info.ModTime()) < grace/2 {
				seen[path], matches = true, append(matches, match{path: path, glob: file.glob, info: info, rotated: true})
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
