"""One kernel, vectorised over candidates, for scoring, re-ranking and the bootstrap. It needs only numpy."""
