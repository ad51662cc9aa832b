from odps.udf import annotate


@annotate("string->string")
class MaskPhone:
    def evaluate(self, phone):
        return phone and phone[:3] + "****" + phone[-4:]
