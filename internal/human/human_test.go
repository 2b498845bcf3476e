package human_test

import (
	"math"
	"testing"

	"lagscope/internal/human"
)

func TestWording(t *testing.T) {
	for _, pair := range [][2]string{
		{human.Seconds(-1), "0 s"}, {human.Seconds(0.25), "250 ms"}, {human.Seconds(0.9999), "1 s"}, {human.Seconds(9.97), "10 s"},
		{human.Seconds(59.6), "1 min"}, {human.Seconds(200), "3 min 20 s"}, {human.Seconds(3599.7), "1 h"}, {human.Seconds(93600), "1 d 2 h"},
		{human.Count(999), "999"}, {human.Count(-123456), "-123,456"}, {human.Count(int64(math.MaxInt64)), "9,223,372,036,854,775,807"},
		{human.Plural(1, "record"), "1 record"}, {human.Plural(1000, "record"), "1,000 records"},
		{human.Short(12.34), "12.3"}, {human.Short(999.6), "1k"}, {human.Short(123456), "123k"}, {human.Bytes(1536), "1.5 KiB"},
		{human.List(nil), ""}, {human.List([]string{"a", "b"}), "a and b"}, {human.List([]string{"a", "b", "c", "d", "e"}), "a, b, c and 2 more"},
		{human.Ranges([]int32{0, 1, 2, 5, 7, 8}), "0-2, 5, 7-8"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
}
