from tests.intake.objects import dcmtk


def call(tool, listener, *arguments, called="NODE", calling="PACS", check=True):
    address = ("-aec", called, "-aet", calling, "127.0.0.1", listener.port)
    return dcmtk(tool, *address, *arguments, check=check)
