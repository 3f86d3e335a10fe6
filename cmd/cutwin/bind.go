package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cutwin/cutwin/internal/bind"
)

func bindCommand() *cobra.Command {
	var job bind.Job
	var check bool
	cmd := &cobra.Command{
		Use:   "bind FILE... [-- NVCC FLAGS]",
		Short: "Write a Go file that embeds kernels and launches them with typed arguments",
		Long: "Each FILE is CUDA C++ (.cu), which needs nvcc, or PTX (.ptx). Building the Go file needs no toolkit.\n" +
			"With --check and no FILE, every bound file under the working directory is checked.",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			job.Sources = args
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				job.Sources, job.Flags = args[:dash], args[dash:]
			}
			switch {
			case check && len(args) == 0 && job.Output == "":
				err = bind.CheckTree(".")
			case len(job.Sources) == 0:
				return errors.New("bind needs a .cu or a .ptx file")
			case check:
				err = job.Check()
			default:
				return job.Write(cmd.Context(), cmd.ErrOrStderr())
			}
			if errors.Is(err, bind.ErrStale) {
				_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%v\nRun go generate, or cutwin bind, and commit the result.\n", err)
				return errFound
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&job.Output, "output", "o", "", "the Go `file` (default NAME"+bind.Suffix+", for the first FILE)")
	cmd.Flags().StringVar(&job.Package, "package", "", "its `package` (default that of the Go files beside it)")
	cmd.Flags().StringVar(&job.NVCC, "nvcc", "", "the `compiler` (default nvcc on PATH or in CUDA_HOME)")
	cmd.Flags().BoolVar(&check, "check", false, "write nothing, and fail if the Go file is stale; needs no compiler")
	return cmd
}
