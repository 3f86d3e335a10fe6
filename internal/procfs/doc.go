// Package procfs tells from /proc what the process has mapped, and whether anyone could still end a wait of a C program.
package procfs
