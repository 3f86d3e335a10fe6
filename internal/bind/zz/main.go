package main
import ("context";"fmt";"os";"github.com/cutwin/cutwin/internal/bind")
func main(){ if err:=(bind.Job{Sources:os.Args[1:2],Flags:os.Args[2:]}).Write(context.Background(),os.Stderr);err!=nil{fmt.Println(err);os.Exit(1)}}
