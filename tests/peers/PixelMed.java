// Validates the SR at each path on standard input, as DicomSRValidator's own command does one.
// Each answer ends with a line that holds a full stop.
import com.pixelmed.validate.DicomSRValidator;
import java.util.Scanner;
import javax.xml.transform.Transformer;

class PixelMed {
    public static void main(String[] arguments) throws Exception {
        var validator = new DicomSRValidator();
        nameIncludedFiles(validator);
        for (var paths = new Scanner(System.in); paths.hasNextLine(); ) {
            try {
                System.out.println(validator.validate(paths.nextLine()));
            } catch (Exception error) {
                System.out.println("Error: " + error);
            }
            System.out.println(".");
        }
    }

    // Java's XSLT parses a nameless file anew at each use: here, all context groups for each code.
    static void nameIncludedFiles(DicomSRValidator validator) throws Exception {
        var field = DicomSRValidator.class.getDeclaredField("transformerPass1");
        field.setAccessible(true);
        var transformer = (Transformer) field.get(validator);
        var nameless = transformer.getURIResolver();
        transformer.setURIResolver((name, base) -> {
            var source = nameless.resolve(name, base);
            source.setSystemId(name);
            return source;
        });
    }
}
