package coverview

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cutwin/cutwin/internal/lcov"
)

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Locate returns p with each file under its real path, so that the names of one file add up. A file that
// is not where p says, since it was compiled elsewhere, is the one under root whose path ends most like it.
func Locate(p *lcov.Profile, root string) *lcov.Profile {
	located := &lcov.Profile{Unmeasured: p.Unmeasured}
	var tree map[string][]string
	for name, f := range p.Files {
		found := name
		if !filepath.IsAbs(name) {
			found = filepath.Join(root, name)
		}
		if !isFile(found) {
			if tree == nil {
				tree = filesUnder(root, p)
			}
			found = likeliest(name, tree[path.Base(slashed(name))])
		}
		if target, err := filepath.EvalSymlinks(found); err == nil {
			found = target
		}
		located.File(found).Add(f)
	}
	return located
}

func slashed(name string) string { return strings.ReplaceAll(name, `\`, "/") }

// filesUnder returns the files that have the base name of one of p's, by that name.
func filesUnder(root string, p *lcov.Profile) map[string][]string {
	tree := map[string][]string{}
	for name := range p.Files {
		tree[path.Base(slashed(name))] = nil
	}
	const mostEntries = 200_000
	entries := 0
	_ = filepath.WalkDir(root, func(at string, d fs.DirEntry, err error) error {
		switch entries++; {
		case entries > mostEntries:
			return filepath.SkipAll
		case err != nil: // what cannot be read holds no source
		case d.IsDir() && at != root && strings.HasPrefix(d.Name(), "."):
			return filepath.SkipDir
		case d.Type().IsRegular():
			if same, wanted := tree[d.Name()]; wanted {
				tree[d.Name()] = append(same, at)
			}
		}
		return nil //nolint:nilerr // a folder that cannot be read has no source to show
	})
	return tree
}

// likeliest returns the candidate that shares the most of its last elements with name, or name if no one does.
func likeliest(name string, candidates []string) string {
	want := strings.Split(slashed(name), "/")
	best, most := name, 0
	for _, c := range candidates {
		have, shared := strings.Split(slashed(c), "/"), 0
		for shared < min(len(have), len(want)) && have[len(have)-1-shared] == want[len(want)-1-shared] {
			shared++
		}
		if shared > most {
			best, most = c, shared
		} else if shared == most {
			best = name
		}
	}
	return best
}
