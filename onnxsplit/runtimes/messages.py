"""Make a runtime's error messages readable."""

import re

# What tells a runtime's messages from others, and the noise in them.
_NOISE = {
    r"(?i)onnxruntime|ort::|This is an invalid model|Non-zero status code": (
        r"\[ONNXRuntimeError\] : \d+ : \w+ : "
        r"|Non-zero status code returned while running .*? Status Message: "
        r"|Exception during (loading|initialization): "
        r"|This is an invalid model\. (In Node, .*? , Error )?"
        r"|Node \(node\) Op \(\w+\) (\[\w+InferenceError\] )?"
        r"|\S+\.(cc|h):\d+ (.*? was false\. |.*?::\w+\(.*?\)( const)? |\S+ )?"
    ),
    r"OpenCV\(": (
        r"OpenCV\([^)]*\) \S*:-?\d+: error: (\((?!-215)-?\d+:[^)]*\)|\(-215:)"
        r"|(?<=Assertion failed)\)| in function '[^']*'( :)?|Node \[[^]]*\]:\(.*?\) parse error:"
        r"|(?<=the model) '.*?'(?= cannot)"  # a scratch file
    ),
    r"(Exception from|failed at) src[/\\]": (  # OpenVINO
        r"Exception from \S+:\d+:|Check '((?!' failed at ).)*' failed at \S+:\d+:"
        r"|FrontEnd API failed with \w+:|Model wasn't fully converted\."
        r"|Failed operations detailed log: -- \S+ with a message:"
        r"|While validating ONNX node '<.*?>':"
        r"|While validating node '.*?' with friendly_name '.*?':"
        r"|Summary: --(.* Conversion is failed for: .*)?"
    ),
    r"Caused by:|Stack backtrace:": (  # tract, and other programs in Rust
        r" Stack backtrace:.*| ToTypedTranslator|translating to fact: .*? Caused by: "
        r"|(?<=\d,[FIU]\d\d)( -?\d\S*)+(?= on axis)"  # a tensor's values
        r"| Caused by(?=: \D)| Caused by:| \d+(?=: )"
        r"(: Infering facts|: in output_facts invocation for \S+ \w+"
        r"|: Applying rule .*?(?= \d+: ))?"
    ),
}


def plain_message(message: str) -> str:
    """The cause, on one line, without status codes and source locations."""
    cause = line = " ".join(message[:4000].replace("\n> ", " ").split())  # OpenCV quotes lines
    for mark, noise in _NOISE.items():
        if re.search(mark, line):
            cause = " ".join(re.sub(noise, "", cause).split())
    cause = cause or line
    return cause if len(cause) <= 400 else f"{cause[:400]}..."
