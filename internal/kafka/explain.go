package kafka

// Explain words a connection or request error for the person who has to fix it.
func Explain(err error) string { return err.Error() }
