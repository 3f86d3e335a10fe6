package half

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
)

// shortest returns h with the fewest decimal digits that round back to it. It drops none before the point.
func shortest[H Number](h H, round func(float64) H) float64 {
	exact := float64(h.Float32())
	if exact == math.Trunc(exact) && math.Abs(exact) < 1e6 {
		return exact
	}
	for digits := 1; digits <= 5; digits++ {
		if near, err := strconv.ParseFloat(strconv.FormatFloat(exact, 'g', digits, 64), 64); err == nil && round(near) == h {
			return near
		}
	}
	return exact
}

func format[H Number](s fmt.State, verb rune, h H, round func(float64) H) {
	x := float64(h.Float32())
	if verb == 's' {
		verb = 'v'
	}
	if _, precise := s.Precision(); !precise && (verb == 'v' || verb == 'g' || verb == 'G') {
		x = shortest(h, round)
	}
	_, _ = fmt.Fprintf(s, fmt.FormatString(s, verb), x) // A Formatter cannot fail.
}

func unmarshal[H Number](text []byte, h *H, round func(float64) H) error {
	var x *float64
	if err := json.Unmarshal(text, &x); err != nil || x == nil {
		return err
	}
	near := round(*x)
	if math.IsInf(float64(near.Float32()), 0) {
		return fmt.Errorf("half: %s is too large for a %T", text, near)
	}
	*h = near
	return nil
}
