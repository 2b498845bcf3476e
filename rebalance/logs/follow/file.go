package follow

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// markSize is how many bytes identify a file's content.
const markSize = 256

// A file is an open log. The descriptor outlives the name, so a rename loses nothing.
type file struct {
	*os.File
	glob int
	path string
	sink io.WriteCloser
	info os.FileInfo // as of the last read
	content
	// truncated is what the file held before it was last truncated.
	truncated content
	// copied is how much of this file was read from the one that it is a copy of.
	copied int64

	changed time.Time
	// rotated is when it was last found renamed or truncated, and lastWrite its modification time until then.
	rotated, lastWrite time.Time
	// gone is true while no matching path leads here.
	gone bool
}

// content is the part of a file that has been read.
type content struct {
	offset     int64
	head, tail []byte // the first bytes, and those before offset
}

// bytesAt returns up to size bytes. What cannot be read compares as different.
func (f *file) bytesAt(offset int64, size int) []byte {
	data := make([]byte, size)
	n, _ := f.ReadAt(data, offset)
	return data[:n]
}

// rewritten notices truncation, also if the file has since grown past its old size.
func (f *file) rewritten() bool {
	return !bytes.Equal(f.bytesAt(f.offset-int64(len(f.tail)), len(f.tail)), f.tail) || !f.startsLike(f.content)
}

func (f *file) startsLike(c content) bool { return bytes.Equal(f.bytesAt(0, len(c.head)), c.head) }

// readTo passes on the bytes up to size, so that one busy file cannot hold up the others.
func (f *file) readTo(ctx context.Context, size int64, buffer []byte) error {
	for f.offset < size && ctx.Err() == nil {
		n, err := f.ReadAt(buffer[:min(int64(len(buffer)), size-f.offset)], f.offset)
		data := buffer[:n]
		if _, failed := f.sink.Write(data[min(max(f.copied-f.offset, 0), int64(n)):]); failed != nil {
			return failed
		}
		if f.offset == int64(len(f.head)) {
			f.head = append(f.head, data[:min(n, markSize-len(f.head))]...)
		}
		f.tail = append(f.tail, data[max(0, n-markSize):]...)
		f.tail = f.tail[max(0, len(f.tail)-markSize):]
		f.offset += int64(n)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (f *file) close() {
	_ = f.sink.Close() // nothing more can be done for a file that is let go
	_ = f.Close()
}
