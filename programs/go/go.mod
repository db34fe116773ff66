module interop

go 1.24

require github.com/coder/acp-go-sdk v0.20.0
