// As much of a runtime as the linker asks for. The real one would make the table 300 kB long.
package runtime

type moduledata [80]uintptr

var firstmoduledata moduledata
var lastmoduledatap *moduledata
