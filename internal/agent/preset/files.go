package preset

import "fmt"

// CASlots is how many files of one CA each go with a bundle. An agent's settings name them before anyone knows
// how many CAs there will be, so they always exist, and spare ones repeat a CA.
const CASlots = 4

// CASlotFile names the file of one of the CASlots.
func CASlotFile(i int) string { return fmt.Sprintf("ca-%d.crt", i) }
