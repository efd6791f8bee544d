"""The training model: questions about a trace, in the terms of training. Rules ask these."""
