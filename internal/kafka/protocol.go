package kafka

// OffsetsTopic is where coordinators keep their groups and commits.
const OffsetsTopic = "__consumer_offsets"

// Text returns a nullable string of the protocol, with null as empty.
func Text(nullable *string) string {
	if nullable == nil {
		return ""
	}
	return *nullable
}
