"""Make a runtime's error messages readable."""

import re

_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : "
    r"|Non-zero status code returned while running .*? Status Message: "
    r"|Exception during (loading|initialization): "
    r"|This is an invalid model\. (In Node, .*? , Error )?"
    r"|Node \(node\) Op \(\w+\) (\[\w+InferenceError\] )?"
    r"|\S+\.(cc|h):\d+ (.*? was false\. |.*?::\w+\(.*?\)( const)? |\S+ )?"
)


def plain_message(message: str) -> str:
    """The cause, on one line, without status codes and source locations."""
    cause = _NOISE.sub("", " ".join(message[:4000].split())).strip() or message
    return cause if len(cause) <= 400 else f"{cause[:400]}..."
